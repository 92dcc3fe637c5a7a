import json

import numpy as np
import pytest

from vrena_env.storage.errors import InputError
from vrena_policies.catalogue import load_policy
from vrena_policies.onnx_export import export_onnx
from vrena_policies.rollout import play_batch

pytestmark = pytest.mark.usefixtures("torch")


def exported(bot, folder):
    import onnxruntime

    export_onnx(bot, folder / "bot.onnx")
    session = onnxruntime.InferenceSession((folder / "bot.onnx").read_bytes())
    return session, {
        key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()
    }


@pytest.fixture(scope="module")
def observations():
    """Steps of real runs, and a last step of wild values, which need the clipping."""
    steps = []

    def note(env, actions):
        steps.append(env.batch.observations)
        return actions

    play_batch(load_policy("ppo"), range(5), perturb=note)
    return [*steps, np.random.default_rng(0).uniform(-10, 10, steps[0].shape).astype(np.float32)]


def test_ppo_gives_the_same_actions(observations, tmp_path):
    (session, metadata), policy, rng = exported("ppo", tmp_path), load_policy("ppo"), np.random.default_rng(0)
    policy.reset(5, rng)
    for step in observations:
        (actions,) = session.run(None, {"observations": step})
        assert np.allclose(actions, policy.act(step, rng), atol=1e-4) and np.abs(actions).max() <= 1
    assert metadata["action_names"][3:5] == ["left_button", "right_aim_x"]
    assert (metadata["step_s"], metadata["observation_slices"]["rays"]) == (0.1, [27, 45])


def test_bc_gives_the_same_actions_from_the_same_draws(observations, stored, tmp_path):
    (session, metadata), policy = exported(stored / "bot-bc-v1", tmp_path), load_policy(stored / "bot-bc-v1")
    ours, theirs, noise = np.random.default_rng(0), np.random.default_rng(0), np.zeros((5, 29), np.float32)
    policy.reset(5, ours)
    for step in observations:
        inputs = {
            "observations": step,
            "draws": theirs.standard_normal(noise.shape, np.float32),
            "noise": noise,
        }
        actions, noise = session.run(["actions", "next_noise"], inputs)
        assert np.allclose(actions, policy.act(step, ours), atol=1e-4)
    assert len(metadata["action_names"]) == actions.shape[1]
    assert metadata["learned_from"] == ["synthetic"]


def test_other_bots_and_existing_files_are_refused(stored, tmp_path):
    with pytest.raises(InputError, match="Export a ppo or a bc bot"):
        export_onnx(stored / "bot-irl-v1", tmp_path / "bot.onnx")
    (tmp_path / "bot.onnx").write_text("mine")
    with pytest.raises(InputError, match="--force"):
        export_onnx("ppo", tmp_path / "bot.onnx")
    assert (tmp_path / "bot.onnx").read_text() == "mine"
