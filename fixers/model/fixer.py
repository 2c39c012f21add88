"""Asks a language model again and again, until the gate accepts a patch or the budget ends."""

from collections.abc import Iterator

from fixers.lab import Lab, Message
from fixers.model.prompt import INSTRUCTIONS, describe
from fixers.model.replies import Malformed, Reply, read_reply
from fixers.problem import Failure, Problem
from fixers.proposal import Kind, Proposal
from fixers.source import Source


class Model:
    """Asks a language model for a patch, when an endpoint is set and no other fixer has one.

    The model sees the failure, the suspect code and the culprit's diff, and answers with
    search-and-replace edits. It has no shell and no tools. Its patch faces the same gate and policy
    as any other; a rejection goes back to it, for a bounded number of rounds and tokens. The pull
    request is always a draft, and says that a model wrote the patch.
    """

    name = "model"
    kind = Kind.MODEL

    def propose(self, problem: Problem, source: Source, lab: Lab) -> Iterator[Proposal]:
        # A remark needs a proof, which a model cannot give.
        if not isinstance(problem, Failure):
            return
        question, shown = describe(problem, source, lab.culprit())
        if not shown:
            lab.decline("The failure leads to no product code that a model could be shown.")
            return
        messages = [
            Message(role="system", content=INSTRUCTIONS),
            Message(role="user", content=question),
        ]
        while (text := lab.ask_model(messages)) is not None:
            earlier = len(lab.rejections())
            try:
                reply = read_reply(text, source, shown)
            except Malformed as error:
                feedback = str(error)
                lab.decline(f"The model's reply could not be used. {error}")
            else:
                yield self._proposal(reply)
                if len(lab.rejections()) == earlier:
                    return
                feedback = f"The patch was rejected and undone. {lab.rejections()[-1]}"
            messages += [
                Message(role="assistant", content=text),
                Message(role="user", content=f"{feedback}\nAnswer again, in the same form."),
            ]

    def _proposal(self, reply: Reply) -> Proposal:
        name = reply.edits[0].path.rpartition("/")[2]
        return Proposal(
            fixer=self.name,
            title=f"Repair `{name}`" if len(name) < 60 else "Repair a failing test",
            # No run showed these sentences, so they are marked as the model's.
            root_cause=f"The model says: {reply.cause}" if reply.cause else "The model gave none.",
            fix=f"The model says: {reply.fix}" if reply.fix else "A model's edit; see the diff.",
            edits=reply.edits,
        )
