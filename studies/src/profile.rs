//! Studies of profiles.
