"""Finding where a program spends its time and memory."""

from oneflow._publishing import publish as _publish
from oneflow.profiler._events import EventList, FunctionEvent, FunctionEventAvg
from oneflow.profiler._recording import ProfilerActivity, profile, record_function, supported_activities
from oneflow.profiler._schedule import ProfilerAction, schedule

__all__ = [
    "EventList",
    "FunctionEvent",
    "FunctionEventAvg",
    "ProfilerAction",
    "ProfilerActivity",
    "profile",
    "record_function",
    "schedule",
    "supported_activities",
]
_publish(__name__)
