//go:build system

package modelapi

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
)

// source is an npm package whose program gives tools.
type source struct {
	name, version string
	// program is a server's file in the package, or else script prints schemas by name.
	program, script string
}

// zodSchemas is written so that both major versions take it.
const zodSchemas = `
const point = z.tuple([z.number(), z.number().positive()]).describe("x and y");
const tree = z.object({ name: z.string(), children: z.lazy(() => z.array(tree)).optional() });
const schemas = {
	shapes: z.object({ from: point, to: point, rest: z.tuple([z.string()]).rest(z.number()), any: z.any(), list: z.array(z.any()) }),
	query: z.object({ "page[size]": z.number().int().gt(0).default(10), $filter: z.string().regex(/^(?!_)\w+$/).nullable(), "Due date": z.string().datetime() }),
	nested: z.object({ tree, labels: z.record(z.string(), z.enum(["a", "b"])), mail: z.string().email().optional() }),
	union: z.discriminatedUnion("kind", [z.object({ kind: z.literal("a"), at: point }), z.object({ kind: z.literal("b"), at: point, n: z.number() })]),
	both: z.intersection(z.object({ a: z.string() }), z.object({ b: z.boolean() })),
	tree,
};
const all = {};
for (const [form, write] of Object.entries(forms)) for (const [name, schema] of Object.entries(schemas)) all[name + "_" + form] = write(schema);
console.log(JSON.stringify(all));`

const pydanticSchemas = `
import datetime, enum, json, typing, uuid
from pydantic import BaseModel, Field, TypeAdapter
class Colour(str, enum.Enum):
    red = "red"
    green = "green"
class Tree(BaseModel):
    "A node."
    name: str = Field(pattern=r"^\w+$", description="its name")
    children: list["Tree"] = []
class Cat(BaseModel):
    kind: typing.Literal["cat"]
class Dog(BaseModel):
    kind: typing.Literal["dog"]
    colour: Colour = Colour.red
class Query(BaseModel):
    size: int = Field(10, alias="page[size]", gt=0)
    due: datetime.date | None = Field(None, alias="Due date")
    at: tuple[float, float]
    ids: set[uuid.UUID]
    extra: dict[str, typing.Any]
    anything: list
    pet: Cat | Dog = Field(discriminator="kind")
    tree: Tree
print(json.dumps({"query": Query.model_json_schema(), "tree": Tree.model_json_schema(), "pet": TypeAdapter(Cat | Dog).json_schema()}))`

var sources = []source{
	{name: "@modelcontextprotocol/server-filesystem", version: "2026.8.31", program: "dist/index.js"},
	{name: "@modelcontextprotocol/server-memory", version: "2026.8.31", program: "dist/index.js"},
	{name: "@modelcontextprotocol/server-everything", version: "2026.8.31", program: "dist/index.js"},
	{name: "@modelcontextprotocol/server-sequential-thinking", version: "2026.8.31", program: "dist/index.js"},
	{name: "@playwright/mcp", version: "0.0.86", program: "cli.js"},
	{name: "@notionhq/notion-mcp-server", version: "2.5.2", program: "bin/cli.mjs"},
	{name: "zod-to-json-schema", version: "3.25.2", script: `const { z } = require("zod/v3"), { zodToJsonSchema } = require("zod-to-json-schema");
		const forms = { draft7: (s) => zodToJsonSchema(s), named: (s) => zodToJsonSchema(s, "Args"), openapi: (s) => zodToJsonSchema(s, { target: "openApi3" }) };` + zodSchemas},
	{name: "zod", version: "4.6.7", script: `const { z } = require("zod");
		const forms = Object.fromEntries(["draft-4", "draft-7", "draft-2020-12"].map((target) => [target, (s) => z.toJSONSchema(s, { target })]));` + zodSchemas},
}

func init() { //nolint:gochecknoinits // TestMain is in a file that is built without the tag too
	preparations = append(preparations, func(ctx context.Context) error {
		for _, s := range sources {
			if _, err := realcli.InstallPackage(ctx, s.name, s.version); err != nil {
				return err
			}
		}
		return nil
	})
}

// run prepares the program that an environment variable names, in a scratch home.
func run(t *testing.T, variable string, args ...string) *exec.Cmd {
	t.Helper()
	if os.Getenv(variable) == "" {
		t.Fatalf("%s is not set; run `make test-real-world`", variable)
	}
	cmd := exec.CommandContext(t.Context(), os.Getenv(variable), args...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"HOME=" + cmd.Dir}
	return cmd
}

func printedSchemas(t *testing.T, cmd *exec.Cmd) map[string]string {
	t.Helper()
	var complaint strings.Builder
	cmd.Stderr = &complaint
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &complaint)
	}
	var printed map[string]json.RawMessage
	assert.NoError(t, json.Unmarshal(output, &printed))
	schemas := map[string]string{}
	for name, schema := range printed {
		schemas[name] = string(schema)
	}
	return schemas
}

func (s source) schemas(t *testing.T) map[string]string {
	t.Helper()
	modules, err := realcli.InstallPackage(t.Context(), s.name, s.version)
	assert.NoError(t, err)
	if s.script != "" {
		cmd := run(t, "NODE", "-e", s.script)
		cmd.Env = append(cmd.Env, "NODE_PATH="+modules)
		return printedSchemas(t, cmd)
	}
	server := &mcp.CommandTransport{Command: run(t, "NODE", filepath.Join(modules, s.name, s.program))}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), server, nil)
	assert.NoError(t, err)
	defer session.Close()
	schemas := map[string]string{}
	for tool, err := range session.Tools(t.Context(), nil) {
		assert.NoError(t, err)
		schema, _ := json.Marshal(tool.InputSchema)
		schemas[tool.Name] = string(schema)
	}
	return schemas
}

func TestRealToolsReachTheModel(t *testing.T) {
	lists := map[string]map[string]string{"pydantic": printedSchemas(t, run(t, "PYTHON", "-c", pydanticSchemas))}
	for _, s := range sources {
		lists[s.name] = s.schemas(t)
	}
	for name, schemas := range lists {
		if t.Logf("%s has %d tools", name, len(schemas)); len(schemas) == 0 {
			t.Fail()
		}
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(t *testing.T, c caller) { expectOffered(t, c, schemas) })
		})
	}
}

func expectOffered(t *testing.T, c caller, schemas map[string]string) {
	script := c.Model.Script(scripted.Text("ok"))
	q := question{turns: []turn{say("user", script.Marker)}, schemas: schemas}
	for name := range schemas {
		q.functions = append(q.functions, name)
	}
	slices.Sort(q.functions)
	c.ask(t, q)
	seen := script.Request(t, 0)
	if !slices.Equal(seen.ToolNames(), q.functions) {
		t.Errorf("the model was offered %q, want %q", seen.ToolNames(), q.functions)
	}
	for _, tool := range seen.Tools {
		expectWhole(t, schemas[tool.Name], tool)
	}
}
