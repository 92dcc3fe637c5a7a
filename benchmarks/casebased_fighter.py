"""How the default case-based fighter does in duels and in capture the flag, from both sides."""

import numpy as np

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
        ours = played.standings["casebased"]
        scores = [
            (bout.first_score, bout.second_score)[:: 1 if bout.first == "casebased" else -1]
            for bout in played.bouts
        ]
        score, against = np.mean(scores, axis=0)
        print(
            f"{mode} against {opponent}: {ours.wins}–{ours.draws}–{ours.losses}, "
            f"with a mean score of {score:.1f} to {against:.1f}",
            flush=True,
        )
