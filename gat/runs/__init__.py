"""Getting seeds trained and keeping them: the store, the launchers and MLflow."""
