"""From a recording to the frames of a clip, and from frames to a file."""
