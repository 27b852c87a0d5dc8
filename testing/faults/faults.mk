.PHONY: test-faults soak

test-system: test-faults

# In a mount namespace of its own, so that the small disk cannot outlive the test.
FAULTS = unshare --mount $(GO) test -trimpath -count=1 -tags system -v -timeout 2h ./testing/faults

test-faults: ## Kill parts of Firefly at random under load, briefly; needs root
	$(FAULTS) $(ARGS)

soak: ## The same with 500 kills; ARGS=-seed=N picks other faults
	$(FAULTS) -kills=500 $(ARGS)
