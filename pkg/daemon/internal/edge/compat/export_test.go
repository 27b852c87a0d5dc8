package compat

// Methods returns, for each path, the methods that it is served with.
func (g *Gateway) Methods() map[string][]string { return g.methods }
