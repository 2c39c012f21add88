"""Does jobs: the queue, the test runner and the repair."""
