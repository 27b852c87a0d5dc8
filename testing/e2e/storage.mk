.PHONY: test-full-disk

test-system: test-full-disk

# In a mount namespace of its own, so that no mount can outlive the test.
test-full-disk: ## Test the service on a disk that fills up; needs root
	unshare --mount $(GO) test -trimpath -count=1 -tags system -run FullDisk ./testing/e2e/storage
