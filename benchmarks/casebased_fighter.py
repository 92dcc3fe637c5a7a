"""How the default case-based fighter does in duels and in capture the flag, from both sides."""

from vrena_evaluation.tournaments.tournament import run_tournament

CONTESTS = [
    ("deathmatch", "random", 100),
    ("deathmatch", "duellist@skill=casual", 100),
    ("ctf", "random", 20),
    ("ctf", "duellist", 40),
]

if __name__ == "__main__":
    for mode, opponent, matches in CONTESTS:
        played = run_tournament(
            ["casebased", opponent], mode=mode, matches=matches, time_limit_s=60, seed=1, jobs=1
        )
        ours = played.policies["casebased"]
        score = ours.score_for / matches
        against = ours.score_against / matches
        print(
            f"{mode} against {opponent}: {ours.wins}–{ours.draws}–{ours.losses}, "
            f"with a mean score of {score:.1f} to {against:.1f}",
            flush=True,
        )
