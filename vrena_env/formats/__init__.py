"""Other tools' files: logs that are imported, and Log AI, glTF, CSV and Minari exports."""
