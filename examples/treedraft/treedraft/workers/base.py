"""The decoding loop that every worker shares."""

from treedraft.verify import accept


class Worker:
    def __init_subclass__(cls):
        if "draft" in vars(cls):
            raise TypeError(f"{cls.__name__} overrides draft(), which counts the rounds")

    def __init__(self, target):
        self.target = target
        self.rounds = 0

    def draft(self, context):
        """A tree, and a guessed token for each of its nodes below the root."""
        self.rounds += 1
        return self._propose(context)

    def _propose(self, context):
        raise NotImplementedError

    def generate(self, prompt, length):
        tokens = list(prompt)
        while len(tokens) < len(prompt) + length:
            tree, drafts = self.draft(tokens)
            tokens += accept(self.target, tokens, drafts, tree)
        return tokens[len(prompt) :][:length]
