//! The delay of a request that a bucket has queued.

use std::pin::pin;
use std::sync::Arc;
use std::time::Instant;

use futures_executor::block_on;
use futures_util::FutureExt;
use futures_util::future::{Either, join, join_all, select};
use sluicegate::host::gate::{Gate, Part, RequestInfo, serve_delay};
use sluicegate::{Limiter, Reason};
use sluicegate_servers::eventually;

use super::{LONG, MILLISECOND, assert_paced_after_a_stall, most_within, sleep};
use crate::stores::on_all_real_clocks;

/// When it is served, or why it is refused.
async fn request(limiter: &Limiter) -> Result<Instant, Reason> {
    let part = Part { limiter: limiter.clone().into(), key: Some("a".into()), cost: 1, per_route: false };
    let info = RequestInfo { parts: vec![part], ..RequestInfo::default() };
    let mut admission = Arc::new(Gate::default()).admit_async(info).await.unwrap();
    if let Some(permit) = admission.permit.take() {
        admission = serve_delay(&Arc::new(permit)).await.unwrap().unwrap_or_default();
    }
    admission.refusal.map_or_else(|| Ok(Instant::now()), |refusal| Err(refusal.reason))
}

#[test]
fn clients_that_give_up_waste_no_turn_and_share_none() {
    on_all_real_clocks(|store| {
        let limiter = Limiter::new("api", "10/s queue=100", store).unwrap();
        let call = async |number: u32| {
            sleep(number * 20 * MILLISECOND).await;
            match select(pin!(request(&limiter)), pin!(sleep(500 * MILLISECOND))).await {
                Either::Left((served, _)) => served.ok(),
                Either::Right(_) => None,
            }
        };
        let starts: Vec<_> = block_on(join_all((0..100).map(call))).into_iter().flatten().collect();
        assert!(starts.len() >= 15, "{} of about 25", starts.len());
        assert!(most_within(900 * MILLISECOND, starts) <= 11);
    });
}

#[test]
fn the_requests_of_a_stall_are_served_later_and_not_at_once() {
    on_all_real_clocks(|store| {
        let rules = "10/s queue=100";
        assert_paced_after_a_stall(rules, |name| {
            let limiter = Limiter::new(name, rules, store).unwrap();
            let stall = sleep(200 * MILLISECOND).map(|()| std::thread::sleep(1500 * MILLISECOND));
            let served = block_on(join(join_all((0..22).map(|_| request(&limiter))), stall)).0;
            served.into_iter().collect::<Result<_, _>>().unwrap()
        });
    });
}

#[test]
fn a_block_refuses_and_refunds_the_requests_that_are_held() {
    on_all_real_clocks(|store| {
        let limiter = Limiter::new("api", "1/minute queue=10; 100/day", store).unwrap();
        assert!(limiter.consume("a", 1).unwrap().allowed());
        let used = || limiter.usage("a").unwrap().iter().map(|usage| usage.used).collect::<Vec<_>>();
        let block = async {
            while used() != [6, 6] {
                sleep(10 * MILLISECOND).await;
            }
            limiter.block_async("a", 60 * LONG).await.unwrap();
        };
        assert_eq!(
            block_on(join(join_all((0..5).map(|_| request(&limiter))), block)).0,
            [Err(Reason::Blocked); 5]
        );
        eventually("they are refunded", || used() == [1, 1]);
    });
}

#[test]
fn a_reset_lets_a_held_request_go() {
    on_all_real_clocks(|store| {
        let limiter = Limiter::new("api", "1/minute queue=10", store).unwrap();
        let start = block_on(request(&limiter)).unwrap();
        let reset = sleep(100 * MILLISECOND).then(|()| limiter.reset_async("a"));
        assert!(block_on(join(request(&limiter), reset)).0.unwrap() < start + LONG / 2);
        assert_eq!(limiter.usage("a").unwrap()[0].used, 1);
    });
}

#[test]
fn the_refunds_after_a_reset_cancel_no_new_turn() {
    on_all_real_clocks(|store| {
        let limiter = Limiter::new("api", "1/minute queue=10", store).unwrap();
        assert!(limiter.consume("a", 1).unwrap().allowed());
        let (served, used) = (std::cell::Cell::new(0), || limiter.usage("a").unwrap()[0].used);
        let held = join_all((0..8).map(|_| request(&limiter).map(|_| served.set(served.get() + 1))));
        let reset = async {
            while used() < 9 {
                sleep(10 * MILLISECOND).await;
            }
            limiter.reset_async("a").await.unwrap();
            while served.get() == 0 {
                sleep(10 * MILLISECOND).await;
            }
            sleep(300 * MILLISECOND).await;
            (served.get(), used())
        };
        let Either::Right((counts, _)) = block_on(select(held, Box::pin(reset))) else {
            panic!("all were served at once")
        };
        assert_eq!(counts, (1, 1));
    });
}

#[test]
fn a_turn_that_another_has_booked_behind_is_not_given_out_again() {
    on_all_real_clocks(|store| {
        let limiter = Limiter::new("api", "1/hour queue=10; 100/day", store).unwrap();
        let used = || limiter.usage("a").unwrap().iter().map(|usage| usage.used).collect::<Vec<_>>();
        assert!(limiter.consume("a", 1).unwrap().allowed());
        for (is_followed, expected) in [(false, [1, 1]), (true, [3, 2])] {
            let mut held = Box::pin(request(&limiter));
            assert!(matches!(
                block_on(select(&mut held, Box::pin(sleep(300 * MILLISECOND)))),
                Either::Right(_)
            ));
            assert!(!is_followed || limiter.consume("a", 1).unwrap().allowed());
            drop(held);
            eventually("the refund is made", || used() == expected);
        }
    });
}
