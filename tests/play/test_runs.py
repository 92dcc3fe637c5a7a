"""What is saved, and that nothing which happens to a page or to the server loses it."""

import itertools
import json
import os
import signal
import socket
import subprocess
import sys

import pytest

from vrena_env.recording.replay import replay
from vrena_env.storage.errors import InputError
from vrena_play import PlayServer, archive
from vrena_play.command_queue import STALL_S, CommandQueue
from vrena_play.protocol import CommandMessage
from vrena_play.solo.game import MOST_REPEATS


def test_a_run_is_on_disk_when_the_page_hears_of_its_end(serve, join, runs_in, tmp_path):
    ending = join(serve(consent="I agree.").url).run_to_flag()
    (run,) = runs_in(tmp_path / "runs")
    assert (ending["outcome"], ending["kept"], ending["time_s"]) == ("flag", "saved", run.duration_s)
    info = run.info
    assert (info.source, info.player, info.device, info.modelled) == ("human", "ada", "desktop", ("hands",))
    assert run.path.name.endswith("-flag.parquet")
    assert info.notes["consent"] == "I agree."
    assert replay(run).max_error_m == 0


def test_players_run_at_once_in_worlds_of_their_own(serve, join, runs_in, tmp_path):
    url = serve().url
    hanging, racing, waiting = join(url, "hanging"), join(url, "racing"), join(url, "waiting")
    spawned = waiting.start(recorded=False)
    hanging.start()
    hanging.hang(1)
    racing.run_to_flag()
    hanging.hang(80)
    hanging.send("stop")
    assert hanging.hear("ended")["kept"] == "saved"
    waiting.hook([0, 1, 0], down=False)  # Its clock starts only now.
    first = waiting.hear("state")
    assert first["tick"] == 1 and first["avatars"][0][:3] == spawned["avatars"][0][:3]
    runs = runs_in(tmp_path / "runs")
    assert {run.info.player: run.info.outcome for run in runs} == {"hanging": "stopped", "racing": "flag"}
    assert all(replay(run).max_error_m == 0 for run in runs)


def test_practice_false_starts_and_idling_are_not_saved(serve, join, tmp_path):
    player = join(serve(time_limit_s=1.2).url)
    player.start(recorded=False)
    player.hang(1)
    assert player.hear("ended")["kept"] == "practice"
    player.start()
    player.send("stop")
    assert player.hear("ended")["kept"] == "empty"
    player.start()
    player.hook([0, 1, 0], down=False)
    ending = player.hear("ended")
    assert (ending["outcome"], ending["kept"]) == ("timeout", "empty")
    assert not list((tmp_path / "runs").iterdir())


def test_an_arena_with_hooks_and_no_flag_is_roamed(serve, join, fetch, room, runs_in, tmp_path):
    flagless = tmp_path / "flagless.toml"
    flagless.write_text(room.read_text().replace("flag = ", "# flag = "))
    url = serve(arena=flagless, time_limit_s=1.2).url
    assert join(url).run_to_flag()["outcome"] == "timeout"
    (run,) = runs_in(tmp_path / "runs")
    assert run.info.notes["task"] == "roam" and replay(run).max_error_m == 0
    for policy in json.loads(fetch(url, "api/library").body)["policies"]:
        assert fetch(url, f"api/policies/{policy['id']}/run", "POST").status == 200, policy


def test_a_ghosts_seed_gives_its_spawn(serve, join):
    player = join(serve().url)
    first, other, again = (player.start(seed=seed)["avatars"] for seed in (5, 6, 5))
    assert first == again != other


@pytest.mark.parametrize("leaving", ["closed", "dropped", "restarted"])
def test_a_run_that_is_cut_short_is_saved_as_stopped(serve, join, runs_in, until, tmp_path, leaving):
    player = join(serve().url)
    player.start()
    player.hang(80)
    if leaving == "dropped":
        player.socket.socket.shutdown(socket.SHUT_RDWR)
    else:
        player.socket.close() if leaving == "closed" else player.start()
    (run,) = until(lambda: runs_in(tmp_path / "runs"))
    assert run.info.outcome == "stopped" and len(run) > 80 - MOST_REPEATS
    assert replay(run).max_error_m == 0


def test_a_stalled_run_ends_where_the_input_did(serve, join, runs_in, tmp_path, monkeypatch):
    url = serve(max_players=1).url
    player = join(url, tab="same")
    player.start()
    head = [0, 0.7, 0, 0, 1, 0, 0]
    sent = 80
    for tick in range(1, sent + 1):  # Each command has an aim of its own, and is played before the next.
        aims = [[0, 1, tick / 1000]] * 2
        player.send("command", run=1, aims=aims, buttons=[False, True], head=head)
        player.hear("state", lambda state, tick=tick: state["tick"] >= tick)
    monkeypatch.setattr("vrena_play.command_queue.STALL_S", STALL_S)
    ending = player.hear("ended")
    assert (ending["outcome"], ending["cause"], ending["kept"]) == ("stopped", "stall", "saved")

    (run,) = runs_in(tmp_path / "runs")
    aim = run.aim[:-1, 1]
    numbers = (1000 * aim[:, 2] / aim[:, 1]).round()
    assert numbers[-1] == sent and numbers[-2] < sent
    assert run.info.notes["stalled"] and run.info.notes["late_ticks"] == (numbers[1:] == numbers[:-1]).sum()
    assert replay(run).max_error_m == 0 and STALL_S < 2
    player.hear("heartbeat")
    assert join(url, tab="same").start()["run"] == 1  # The tab's stalled connection gives up its place.


def test_a_run_that_the_disk_refuses_is_saved_later(serve, join, runs_in, tmp_path, monkeypatch):
    faults = itertools.cycle([OSError("No space left on device"), InputError("Read-only."), RuntimeError()])

    def full(*arguments):
        raise next(faults)

    player = join(serve().url)
    with monkeypatch.context() as patch:
        patch.setattr(archive, "save_recording", full)
        assert [player.run_to_flag()["kept"] for _ in range(2)] == ["delayed"] * 2
    assert player.run_to_flag()["kept"] == "saved"
    assert len(runs_in(tmp_path / "runs")) == 3


def test_the_command_fails_if_it_has_lost_a_run(vrena, room, join, tmp_path, monkeypatch):
    def full(*arguments):
        raise OSError("No space left on device")

    def serve_one_run(server):
        monkeypatch.undo()
        monkeypatch.setattr(archive, "save_recording", full)
        with server:
            join(server.url).run_to_flag()

    monkeypatch.setattr(PlayServer, "run", serve_one_run)
    result = vrena("play", "--port", 0, "--arena", room, "--out", tmp_path)
    assert result.code != 0 and "1 more could not be saved" in result.err


@pytest.mark.skipif(os.name != "posix", reason="it sends signals")
@pytest.mark.parametrize(
    ("ending", "outcomes"), [("SIGKILL", {"done": "flag"}), ("SIGTERM", {"done": "flag", "busy": "stopped"})]
)
def test_a_server_that_is_ended_keeps_every_finished_run(
    room, join, fetch, runs_in, tmp_path, ending, outcomes
):
    command = sys.executable, "-m", "vrena_cli", "play", "--port", "0", "--json"
    with subprocess.Popen([*command, "--arena", room, "--out", tmp_path], stdout=subprocess.PIPE) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            if ending == "SIGKILL":
                assert fetch(url, "api/library").status == 200  # This starts the second process.
            busy = join(url, "busy")
            busy.start()
            busy.hang(55)
            join(url, "done").run_to_flag()
            server.send_signal(getattr(signal, ending))
            server.communicate(timeout=120)  # The pipe closes only when both processes are gone.
        finally:
            server.kill()
    assert {run.info.player: run.info.outcome for run in runs_in(tmp_path)} == outcomes


def command(number, down):
    aim = (float(number), 1.0, 0.0)
    return CommandMessage(
        type="command", run=1, aims=(aim, aim), buttons=(down, False), head=(0, 0, 0, 0, 0, 0, 1)
    )


def test_a_burst_of_commands_keeps_each_click_with_its_aim_and_sheds_the_rest():
    queue = CommandQueue()
    assert queue.next() is None
    for number in range(40):
        queue.add(command(number, down=number in (7, 8)))
    played = [queue.next() for _ in range(5)]
    assert [each.aims[0][0] for each in played] == [7, 9, 39, 39, 39]
    assert [each.buttons[0] for each in played] == [True, False, False, False, False]
    assert queue.silent_ticks == 2
