//! A client with the bug that Onceward is for: a fresh idempotency key at each attempt.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, watch},
    task::JoinSet,
    time::sleep,
};

use crate::{
    judge::{Acknowledgement, History},
    orders::{Client, Order},
    shop::{Heard, Shop},
};

/// First attempts under way. Retries are not counted, so orders that wait for a takeover do not
/// thin the load.
const AT_ONCE: usize = 24;
/// Orders under way, retries and all.
const WORKERS: usize = 128;
const FIRST_PAUSE: Duration = Duration::from_millis(400);
const LONGEST_PAUSE: Duration = Duration::from_secs(6);
const GIVE_UP_AFTER: Duration = Duration::from_secs(90);

#[derive(Default)]
pub(crate) struct Pace {
    /// How many orders may be started.
    pub allowed: watch::Sender<usize>,
    /// How many have had their first attempt.
    pub tried: watch::Sender<usize>,
    /// The highest number of an order that has had a final answer.
    pub latest_decided: watch::Sender<usize>,
}

pub(crate) async fn place_all(shop: &Arc<Shop>, pace: &Arc<Pace>) -> Result<Vec<History>> {
    let (seats, mut allowed) = (Arc::new(Semaphore::new(AT_ONCE)), pace.allowed.subscribe());
    let (workers, mut placing) = (Arc::new(Semaphore::new(WORKERS)), JoinSet::new());
    for (number, order) in shop.orders.iter().cloned().enumerate() {
        allowed.wait_for(|allowed| *allowed > number).await?;
        let worker = workers.clone().acquire_owned().await?;
        let seat = seats.clone().acquire_owned().await?;
        let (shop, pace) = (shop.clone(), pace.clone());
        placing.spawn(async move {
            let _worker = worker;
            let history = Box::pin(place(&shop, order, &pace, seat)).await?;
            if !history.was_given_up() {
                pace.latest_decided.send_modify(|latest| *latest = number.max(*latest));
            }
            Ok(history)
        });
    }
    placing.join_all().await.into_iter().collect()
}

async fn place(
    shop: &Shop,
    order: Order,
    pace: &Pace,
    seat: OwnedSemaphorePermit,
) -> Result<History> {
    let make_way = move || {
        drop(seat);
        pace.tried.send_modify(|tried| *tried += 1);
    };
    let twin = async {
        match order.client {
            Client::Twins => insist(shop, &order, || ()).await,
            Client::Retries | Client::TriesOnce => Ok(History::of(order.clone())),
        }
    };
    let (mut history, twin) = tokio::try_join!(insist(shop, &order, make_way), twin)?;
    history.attempts += twin.attempts;
    history.acknowledgements.extend(twin.acknowledgements);
    Ok(history)
}

async fn insist(shop: &Shop, order: &Order, after_first: impl FnOnce()) -> Result<History> {
    let (mut history, mut after_first) = (History::of(order.clone()), Some(after_first));
    let (started, mut pause) = (Instant::now(), FIRST_PAUSE);
    loop {
        let key = rand::random();
        let heard = shop.attempt(order, key).await;
        if let Some(make_way) = after_first.take() {
            make_way();
        }
        history.attempts += 1;
        let told = |object, key| Acknowledgement { object, key, repeated: None };
        match heard? {
            Heard::Paid(object) => history.acknowledgements.push(told(object, Some(key))),
            Heard::Held(object) => history.acknowledgements.push(told(object, None)),
            Heard::OverCap => history.was_over_cap = true,
            Heard::TryAgain if order.client == Client::TriesOnce => {}
            Heard::TryAgain if started.elapsed() > GIVE_UP_AFTER => {}
            Heard::TryAgain => {
                sleep(pause.mul_f64(rand::random())).await;
                pause = LONGEST_PAUSE.min(pause * 2);
                continue;
            }
        }
        return Ok(history);
    }
}

/// Repeats each acknowledged request under the key that was acknowledged.
pub(crate) async fn ask_again(shop: &Arc<Shop>, histories: Vec<History>) -> Result<Vec<History>> {
    let (seats, mut asking) = (Arc::new(Semaphore::new(AT_ONCE)), JoinSet::new());
    for mut history in histories {
        let (shop, seat) = (shop.clone(), seats.clone().acquire_owned().await?);
        asking.spawn(Box::pin(async move {
            for told in &mut history.acknowledgements {
                if let Some(key) = told.key {
                    told.repeated = repeat(&shop, &history.order, key).await?;
                }
            }
            drop(seat);
            Ok(history)
        }));
    }
    asking.join_all().await.into_iter().collect()
}

/// A busy machine can still make an attempt time out.
async fn repeat(shop: &Shop, order: &Order, key: u128) -> Result<Option<String>> {
    for _ in 0..10 {
        match shop.attempt(order, key).await? {
            Heard::Paid(object) => return Ok(Some(object)),
            Heard::Held(_) | Heard::OverCap => break,
            Heard::TryAgain => sleep(FIRST_PAUSE).await,
        }
    }
    Ok(None)
}
