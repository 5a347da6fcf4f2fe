//! Limits failed logins, so that passwords cannot be guessed quickly.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

const WINDOW: Duration = Duration::from_secs(60);
/// For one user from one address. It is the lowest, so that a mistyped password in a script locks nobody else out.
const MAX_FAILURES_OF_PAIR: u32 = 10;
const MAX_FAILURES_OF_USER: u32 = 100;
const MAX_FAILURES_OF_ADDRESS: u32 = 100;

type Key = (Option<IpAddr>, Option<String>);

pub struct Throttle {
    window_start: Instant,
    failures: HashMap<Key, u32>,
}

impl Throttle {
    pub fn new(now: Instant) -> Self {
        Self { window_start: now, failures: HashMap::new() }
    }

    /// Fails with the time to wait. `user` is the one whose password is tried.
    pub fn check(&mut self, address: IpAddr, user: Option<&str>, now: Instant) -> Result<(), Duration> {
        if now >= self.window_start + WINDOW {
            *self = Self::new(now);
        }
        match limits(address, user).any(|(key, max)| self.failures.get(&key).is_some_and(|count| *count >= max)) {
            true => Err(self.window_start + WINDOW - now),
            false => Ok(()),
        }
    }

    pub fn note_failure(&mut self, address: IpAddr, user: Option<&str>) {
        limits(address, user).for_each(|(key, _)| *self.failures.entry(key).or_default() += 1);
    }

    /// Takes back one failure that was noted in advance.
    pub fn forgive(&mut self, address: IpAddr, user: &str) {
        for (key, _) in limits(address, Some(user)) {
            self.failures.entry(key).and_modify(|count| *count = count.saturating_sub(1));
        }
    }
}

fn limits(address: IpAddr, user: Option<&str>) -> impl Iterator<Item = (Key, u32)> {
    let of_user = user.into_iter().flat_map(move |user| {
        [(Some(address), MAX_FAILURES_OF_PAIR), (None, MAX_FAILURES_OF_USER)]
            .map(|(address, max)| ((address, Some(user.to_owned())), max))
    });
    of_user.chain([((Some(address), None), MAX_FAILURES_OF_ADDRESS)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_count_by_pair_by_user_and_by_address_for_a_minute() {
        let (start, address) = (Instant::now(), |last: u8| IpAddr::from([192, 0, 2, last]));
        let mut throttle = Throttle::new(start);
        (0..10).for_each(|_| throttle.note_failure(address(1), Some("ann")));
        (100..200).for_each(|last| throttle.note_failure(address(last), Some("bob")));
        (0..100).for_each(|name| throttle.note_failure(address(2), Some(&name.to_string())));
        let mut passes = |(last, user)| throttle.check(address(last), Some(user), start).is_ok();
        assert_eq!([(1, "ann"), (3, "bob"), (2, "eve")].map(&mut passes), [false; 3]);
        assert_eq!([(1, "eve"), (3, "ann")].map(&mut passes), [true; 2]);
        assert_eq!(throttle.check(address(2), None, start + WINDOW / 4), Err(WINDOW * 3 / 4));
        assert_eq!(throttle.check(address(1), Some("ann"), start + WINDOW), Ok(()));
    }
}
