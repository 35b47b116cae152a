"""The model that `init` asks, and what may be spent on it."""

import json
import math
from collections.abc import Mapping
from typing import Any

from skill_eval.errors import InputError, OverBudgetError
from skill_eval.judge import client
from skill_eval.judge.request import StructuredRequest, T
from skill_eval.models.suite import Catalog
from skill_eval.models.transcript import Usage
from skill_eval.reports.figures import dollars
from skill_eval.runner.calibration_plan import CHARACTERS_A_TOKEN
from skill_eval.runner.plan import refuse_unpriced_judge
from skill_eval.settings import Settings


class Drafter:
    def __init__(
        self, catalog: Catalog, flags: Settings, model: str | None, environ: Mapping[str, str]
    ) -> None:
        """Raises `InputError`."""
        # As in a run, the first skill's settings file fills what no flag gives.
        configured = catalog.suites[0].settings if catalog.suites else Settings()
        provider = flags.over(configured).judge_provider
        if provider == "openai" and configured.judge_provider == "openai":
            model = model or configured.given().get("judge_model")
        if provider == "openai" and not model:
            raise InputError(
                "--judge-provider openai has no default model. Give --model with a name that the server knows."
            )
        self.model = model or Settings().judge_model
        # Someone is waiting at the terminal, so a retry comes sooner than in a run.
        self._settings = Settings(judge_provider=provider, judge_model=self.model, retry_delay=1)
        self._environ = environ
        self._max_cost = flags.over(configured).max_cost
        self._spent: list[Usage] = []
        if self._max_cost:
            refuse_unpriced_judge(self.model, self._settings)

    def check_credentials(self) -> None:
        client.check_credentials(self._environ, self._settings)

    def highest_price(self, request: StructuredRequest[Any]) -> float | None:
        """Of one call whose reply is as long as it may be. None if the model has no list price."""
        text = request.instructions + json.dumps(request.schema)
        text += "".join(block["text"] for block in request.content)
        tokens = math.ceil(len(text.encode()) / CHARACTERS_A_TOKEN)
        counts = {"input_tokens": tokens, "output_tokens": request.max_tokens}
        return client.list_price(self.model, counts, self._settings)

    def ask(self, request: StructuredRequest[T]) -> T:
        """Raises `TrialError`. A call, or a retry, is made only if its highest price is left."""
        tries = self._settings.max_retries
        price = self.highest_price(request)
        if self._max_cost and price:
            left = self._max_cost - sum(usage.cost_usd or 0 for usage in self._spent)
            if price > left:
                raise OverBudgetError(
                    f"The call may cost {dollars(price)}, and {dollars(max(left, 0))} of --max-cost is left."
                )
            tries = min(tries, int(left / price))
        settings = self._settings.model_copy(update={"max_retries": tries})
        return client.connect(self._environ, settings).ask(request, self._spent.append)

    def describe_cost(self) -> str:
        """Such as " for $0.04", or nothing if it is unknown."""
        cost = Usage.total(self._spent).cost_usd if self._spent else None
        return "" if cost is None else f" for {dollars(cost)}"
