"""`review`: Dev and QA summaries of anyone's pull request, from its diff and a traced run."""
