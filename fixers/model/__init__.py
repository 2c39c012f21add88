"""The names under which settings and listings know a language model and an agent."""
