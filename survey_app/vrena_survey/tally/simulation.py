"""Made-up studies with a known AUC, for planning a study and for checking the error rates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from vrena_survey.tally.intervals import Estimate, auc, share

_CUTS = np.array([-1.2, -0.7, -0.15, 0.15, 0.7, 1.2])
"""Where an impression passes from one of seven points to the next. They give about the thesis's shares."""


@dataclass(frozen=True)
class Model:
    """A rating is a normal impression of variance 1, cut into seven points. A spread is a share of it."""

    auc: float = 0.5
    clips: int = 10
    """In each of the two conditions."""
    seen: int | None = None
    """How many of a condition's clips one respondent sees. All, if None."""
    players: int | None = None
    """How many people played the human clips. One for each clip, if None."""
    paired: bool = False
    clip_spread: float = 0.1
    """Some clips look more human than others. Half of this belongs to a human clip's player."""
    leaning_spread: float = 0.1
    """Some respondents say "human" more readily."""
    skill_spread: float = 0.03
    """Some respondents tell the conditions apart better."""

    def estimate(self, respondents: int, rng: np.random.Generator) -> Estimate:
        """Run one study, with new clips and new respondents, and estimate its AUC as the tally does."""
        seen, players = min(self.seen or self.clips, self.clips), min(self.players or self.clips, self.clips)
        who = np.repeat(np.arange(respondents), seen)
        human_clip, bot_clip = rng.random((2, respondents, self.clips)).argsort()[..., :seen].reshape(2, -1)
        player = human_clip % players

        def draw(spread: float, *shape: int) -> np.ndarray:
            return rng.normal(0, spread**0.5, shape)

        lead = self._gap / 2 + draw(self.skill_spread, respondents)[who]
        human, bot = draw(self.leaning_spread, respondents)[who] + draw(
            1 - self.clip_spread - self.leaning_spread - self.skill_spread, 2, len(who)
        )
        human += lead + draw(self.clip_spread / 2, self.clips)[human_clip]
        human += draw(self.clip_spread / 2, players)[player]
        bot += draw(self.clip_spread, self.clips)[bot_clip] - lead
        if self.paired:
            return share(human > bot, who, [player, bot_clip])
        levels = np.searchsorted(_CUTS, np.concatenate([human, bot]))
        return auc(levels, np.arange(len(levels)) < len(who), np.tile(who, 2), np.append(player, bot_clip))

    @cached_property
    def _gap(self) -> float:
        """The distance between the conditions' mean impressions that gives the AUC."""
        return float(brentq(lambda gap: self._auc_at(gap) - self.auc, -20, 20))

    def _auc_at(self, gap: float) -> float:
        if self.paired:  # a respondent's leaning cancels, and their skill counts for both clips
            return float(ndtr(gap / (2 * (1 - self.leaning_spread + self.skill_spread)) ** 0.5))
        human, bot = (np.diff(ndtr(_CUTS - mean), prepend=0, append=1) for mean in (gap / 2, -gap / 2))
        return float(human @ (bot.cumsum() - bot / 2))
