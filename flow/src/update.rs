//! `update`: more events in the map, on the same hardware.
