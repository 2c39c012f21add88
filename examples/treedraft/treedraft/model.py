"""A one-layer language model, small enough to run anywhere."""

import torch

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
VOCABULARY = 32
WIDTH = 16
CONTEXT = 128


class TinyModel:
    """Random but fixed weights. With `noise`, a rough copy of the model: a drafter."""

    def __init__(self, noise=0.0):
        generator = torch.Generator().manual_seed(7)

        def weight(*shape):
            exact, error = torch.randn(2, *shape, generator=generator, dtype=torch.float64)
            return (exact + noise * error).to(DEVICE)

        self.embedding = weight(VOCABULARY, WIDTH)
        self.position = weight(CONTEXT, WIDTH)
        self.attention = weight(3, WIDTH, WIDTH) / WIDTH**0.5
        self.head = weight(WIDTH, VOCABULARY)

    def logits(self, tokens, positions, mask):
        """Scores for the token after each of `tokens`. `mask[i][j]` lets i attend to j."""
        hidden = self.embedding[torch.tensor(tokens, device=DEVICE)] + self.position[positions]
        query, key, value = hidden @ self.attention
        scores = (query @ key.T / WIDTH**0.5).masked_fill(~mask, -torch.inf)
        return (hidden + scores.softmax(-1) @ value) @ self.head

    def next_logits(self, tokens):
        size = len(tokens)
        causal = torch.ones(size, size, dtype=torch.bool, device=DEVICE).tril()
        return self.logits(tokens, torch.arange(size, device=DEVICE), causal)[-1]

    def greedy(self, prompt, length):
        """Plain decoding: one pass for each token."""
        tokens = list(prompt)
        for _ in range(length):
            tokens.append(int(self.next_logits(tokens).argmax()))
        return tokens[len(prompt) :]
