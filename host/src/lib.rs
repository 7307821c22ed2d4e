//! The host driver.
