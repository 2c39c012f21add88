"""Small tools that several fixers use to read and edit Python source."""
