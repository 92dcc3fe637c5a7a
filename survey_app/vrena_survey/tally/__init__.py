"""From answers to figures, verdicts, reports and exports."""
