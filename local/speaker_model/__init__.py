"""Training the speaker embedding on unlabelled feeds and on read speech."""
