.PHONY: test-faults soak

test-system: test-faults

# In a mount namespace of its own, so that the disk cannot outlive the test.
FAULTS = unshare --mount $(GO) test -trimpath -count=1 -tags system -v -parallel 1 ./testing/faults

test-faults: ## Kill and stop parts of Firefly at random under load, briefly; needs root
	$(FAULTS) -timeout 2h $(ARGS)

# Every wait in the tests has its own limit, so a run of any length needs none.
soak: ## The same with 2,000 kills in all; ARGS='-kills=N -seed=N' changes them
	$(FAULTS) -timeout 0 -kills=2000 $(ARGS)
