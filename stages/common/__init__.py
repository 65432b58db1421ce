"""What the stages share: where files go, their settings, and how they start."""
