"""What the stages of a project's dvc.yaml do."""
