"""The names by which pickles of format version 1 find the decorator and its functions."""

from ngjit.api.dispatcher import BoundDispatcher, Dispatcher, _unpickle, ngjit

__all__ = ["BoundDispatcher", "Dispatcher", "_unpickle", "ngjit"]
