"""The gate's checks, one to a file. `workers.verify.verify` lists them."""
