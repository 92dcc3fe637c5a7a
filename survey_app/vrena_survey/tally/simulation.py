"""Simulated studies with a known AUC, for planning a study and for checking the error rates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from vrena_survey.tally.intervals import Estimate, auc, share

_THRESHOLDS = np.array([-1.2, -0.7, -0.15, 0.15, 0.7, 1.2])
"""Where an impression passes from one of seven points to the next. They give about the thesis's shares."""


@dataclass(frozen=True)
class StudyModel:
    """A study of people and one policy.

    A respondent's impression of a clip is normal with a variance of 1, and thresholds cut it into a rating
    on seven points. Each spread is a share of that variance.
    """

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
    bias_spread: float = 0.1
    """Some respondents say "human" more readily."""
    skill_spread: float = 0.03
    """Some respondents tell the conditions apart better."""

    def estimate(self, respondents: int, rng: np.random.Generator) -> Estimate:
        """Run one study, with new clips and new respondents, and estimate its AUC as the tally does."""

        def draw(spread: float, *shape: int) -> np.ndarray:
            return rng.normal(0, spread**0.5, shape)

        # In each trial, one respondent sees one human clip and one bot clip.
        seen = min(self.seen or self.clips, self.clips)
        players = min(self.players or self.clips, self.clips)
        respondent = np.repeat(np.arange(respondents), seen)
        trials = len(respondent)
        shuffled_clips = rng.random((2, respondents, self.clips)).argsort()
        human_clip, bot_clip = shuffled_clips[..., :seen].reshape(2, -1)
        player = human_clip % players

        half_gap = self._gap / 2 + draw(self.skill_spread, respondents)[respondent]
        bias = draw(self.bias_spread, respondents)[respondent]
        noise_spread = 1 - self.clip_spread - self.bias_spread - self.skill_spread
        human, bot = bias + draw(noise_spread, 2, trials)
        human += half_gap + draw(self.clip_spread / 2, self.clips)[human_clip]
        human += draw(self.clip_spread / 2, players)[player]
        bot += draw(self.clip_spread, self.clips)[bot_clip] - half_gap

        if self.paired:
            return share(human > bot, respondent, [player, bot_clip])
        levels = np.searchsorted(_THRESHOLDS, np.concatenate([human, bot]))
        is_human = np.arange(len(levels)) < trials
        return auc(levels, is_human, np.tile(respondent, 2), np.append(player, bot_clip))

    @cached_property
    def _gap(self) -> float:
        """The distance between the conditions' mean impressions that gives the AUC."""
        return float(brentq(lambda gap: self._auc_at(gap) - self.auc, -20, 20))

    def _auc_at(self, gap: float) -> float:
        if self.paired:  # a respondent's bias cancels, and their skill counts for both clips
            variance = 2 * (1 - self.bias_spread + self.skill_spread)
            return float(ndtr(gap / variance**0.5))
        human = _level_shares(gap / 2)
        bot = _level_shares(-gap / 2)
        return float(human @ (bot.cumsum() - bot / 2))


def _level_shares(mean_impression: float) -> np.ndarray:
    """The share of ratings on each of the seven points."""
    return np.diff(ndtr(_THRESHOLDS - mean_impression), prepend=0, append=1)
