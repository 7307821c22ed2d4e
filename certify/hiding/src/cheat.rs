//! Lets a test make the prover dishonest. Whatever it sets holds on its own thread.

use std::{cell::RefCell, rc::Rc, sync::Arc};

use p3_field::PrimeCharacteristicRing;

use crate::{
    algebra::{E, F},
    circuit::Values,
};

/// Changes the values of one of the prover's choices.
pub type Change = Rc<dyn Fn(&mut [i64])>;

/// A column of a masked commitment, as a proof shows it.
#[derive(Clone)]
pub struct Column {
    pub root: [u8; 32],
    pub position: usize,
    pub values: Vec<F>,
}

#[derive(Clone, Default)]
pub struct Cheat {
    /// Choices by name. Each change is made once, in the first choice of its name.
    pub changes: Vec<(&'static str, Change)>,
    /// A relation that the prover and the verifier both leave out.
    pub omitted: &'static str,
    /// Whether the prover goes on after its own check has failed.
    pub persists: bool,
    /// Whether the challenges depend on the statement alone, so that a simulator can know them beforehand.
    pub chooses_challenges: bool,
    /// The last challenge of a sum, once a run has shown it.
    pub zeta: Option<E>,
    /// After so many messages, the next is read as one more than it is. The challenges stay as they were.
    pub misread: Option<usize>,
    /// If it is set, every column that a proof shows is added.
    pub overheard: Option<Vec<Column>>,
}

thread_local!(static CHEAT: RefCell<Cheat> = RefCell::default());

impl Cheat {
    pub fn during<T>(self, action: impl FnOnce() -> T) -> T {
        let before = CHEAT.replace(self);
        let result = action();
        CHEAT.set(before);
        result
    }
}

pub fn choose(name: &str, mut values: Vec<i64>) -> Vec<i64> {
    CHEAT.with_borrow_mut(|cheat| {
        cheat.changes.extract_if(.., |(chosen, _)| *chosen == name).for_each(|(_, change)| change(&mut values));
    });
    values
}

/// A choice whose changes are made every time.
pub fn choose_always(name: &str, mut values: Vec<i64>) -> Vec<i64> {
    CHEAT.with_borrow(|cheat| {
        cheat.changes.iter().filter(|(chosen, _)| *chosen == name).for_each(|(_, change)| change(&mut values));
    });
    values
}

/// The sealed tensors are the choices "sealed 0", "sealed 1" and so on. A change of "sealed" is made to each of them.
pub fn weights(tensors: Vec<Values>) -> Vec<Values> {
    let changed = |(index, values): (usize, Values)| {
        Arc::new(choose_always("sealed", choose(&format!("sealed {index}"), values.to_vec())))
    };
    tensors.into_iter().enumerate().map(changed).collect()
}

pub fn omits(name: &str) -> bool {
    CHEAT.with_borrow(|cheat| !name.is_empty() && cheat.omitted == name)
}

pub fn chooses_challenges() -> bool {
    CHEAT.with_borrow(|cheat| cheat.chooses_challenges)
}

/// The blinds' sum, and the error that the prover admits to. Whoever knows ζ beforehand can hide any error in that sum.
pub fn offset(offset: Option<E>, error: E) -> (Option<E>, E) {
    CHEAT.with_borrow(|cheat| {
        let known = cheat.zeta.filter(|_| cheat.chooses_challenges).unwrap_or(E::ZERO);
        (offset.map(|offset| offset + known * error), if cheat.persists { E::ZERO } else { error })
    })
}

pub fn notice(zeta: E) {
    CHEAT.with_borrow_mut(|cheat| cheat.zeta = Some(zeta));
}

pub fn zeta() -> Option<E> {
    CHEAT.with_borrow(|cheat| cheat.zeta)
}

pub fn read(message: E) -> E {
    let before = CHEAT.with_borrow_mut(|cheat| {
        let before = cheat.misread;
        cheat.misread = before.and_then(|count| count.checked_sub(1));
        before
    });
    message + E::from_bool(before == Some(0))
}

pub fn overhear(root: [u8; 32], position: usize, values: &[F]) {
    CHEAT.with_borrow_mut(|cheat| {
        cheat.overheard.iter_mut().for_each(|all| all.push(Column { root, position, values: values.to_vec() }));
    });
}

pub fn overheard() -> Vec<Column> {
    CHEAT.with_borrow_mut(|cheat| cheat.overheard.take()).expect("the test listens")
}
