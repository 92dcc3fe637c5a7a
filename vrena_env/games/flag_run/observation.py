"""A hook player's observation, under its earlier address."""

from vrena_env.locomotion.hooks.observation import OBSERVATION_SLICES as OBSERVATION_SLICES
from vrena_env.locomotion.hooks.observation import SIZE as SIZE
from vrena_env.locomotion.hooks.observation import Senses as Senses
from vrena_env.locomotion.hooks.observation import observation_space as observation_space
from vrena_env.locomotion.hooks.observation import observe_body as observe  # noqa: F401
from vrena_env.locomotion.hooks.observation import observe_rays as observe_rays
from vrena_env.locomotion.scales import Scales as Scales
from vrena_env.locomotion.scales import scales_of as scales_of
