//! `device`: a trigger on a running device.
