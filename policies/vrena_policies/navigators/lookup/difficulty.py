"""The thesis's difficulty range, which picks among recorded moves by their rank."""

from vrena_env.storage.errors import InputError

HARDEST = 10
Difficulty = str | tuple[float, float]


def difficulty_range(difficulty: Difficulty) -> tuple[float, float]:
    """Check a difficulty, given as a pair or as text such as `7..10`, and return its two ends."""
    try:
        low, high = map(float, difficulty.split("..") if isinstance(difficulty, str) else difficulty)
    except ValueError:
        low = high = 0
    if not (low >= 0 and high <= HARDEST and high - low >= 1 - 1e-9):
        raise InputError(
            f"The difficulty {difficulty!r} must be a range within 0..10 and at least 1 wide, such as 7..10."
        )
    return low, high
