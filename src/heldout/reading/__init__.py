"""From a user's file to typed samples. Nothing here knows of models."""
