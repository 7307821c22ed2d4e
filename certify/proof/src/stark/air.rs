//! A [`Claim`] in the form that winterfell's verifier takes.

use winter_air::{
    Air, AirContext, Assertion, AuxRandElements, EvaluationFrame, ProofOptions, TraceInfo,
    TransitionConstraintDegree as Degree, proof::Context,
};
use winter_math::{ExtensionOf, FieldElement, ToElements};

use super::{Claim, OPTIONS, claim::Frame, elements};
use crate::field::{F, Q};

pub struct ClaimAir<'a> {
    context: AirContext<F>,
    claim: &'a Claim,
}

impl<'a> ClaimAir<'a> {
    pub fn of(claim: &'a Claim) -> Self {
        // winterfell wants a challenge, a main constraint and a main assertion even where none is needed.
        let challenges = claim.tables().len().max(1);
        let (width, rows) = (claim.shape.width(), claim.shape.rows);
        Self::new(
            TraceInfo::new_multi_segment(width, claim.auxiliary_width(), challenges, rows, vec![]),
            claim,
            OPTIONS,
        )
    }

    /// What a proof of the claim starts with.
    pub fn header(&self) -> Context {
        let constraints = self.context.num_assertions() + self.context.num_transition_constraints();
        Context::new::<F>(self.trace_info().clone(), OPTIONS, constraints)
    }
}

impl ToElements<F> for &Claim {
    fn to_elements(&self) -> Vec<F> {
        elements(self.seed)
    }
}

/// Renames the extension field. winterfell is generic over it, but [`OPTIONS`] fixes it.
fn cast<A: FieldElement<BaseField = F>, B: FieldElement<BaseField = F>>(values: &[A]) -> &[B] {
    assert_eq!(A::EXTENSION_DEGREE, B::EXTENSION_DEGREE);
    B::slice_from_base_elements(A::slice_as_base_elements(values))
}

impl<'a> Air for ClaimAir<'a> {
    type BaseField = F;
    type PublicInputs = &'a Claim;

    fn new(trace: TraceInfo, claim: &'a Claim, options: ProofOptions) -> Self {
        // Only the highest degree matters to the verifier. A plain weighted sum has degree 2.
        let degree = Degree::new(if claim.in_range || !claim.clamps.is_empty() { 3 } else { 2 });
        let main = vec![degree.clone(); claim.clamps.len().max(1)];
        let auxiliary = vec![degree; claim.auxiliary_width()];
        Self { context: AirContext::new_multi_segment(trace, main, auxiliary, 1, 2, options), claim }
    }

    fn context(&self) -> &AirContext<F> {
        &self.context
    }

    fn get_periodic_column_values(&self) -> Vec<Vec<F>> {
        let periods = [self.trace_length(); 2].into_iter().chain(self.claim.tables().iter().map(|bits| 1 << bits));
        let values = |(column, period)| (0..period).map(|row| self.claim.public_cell(row, column)).collect();
        periods.enumerate().map(values).collect()
    }

    fn evaluate_transition<E: FieldElement<BaseField = F>>(
        &self,
        main: &EvaluationFrame<E>,
        _: &[E],
        results: &mut [E],
    ) {
        let values: Vec<Q> = self.claim.main_constraints(cast(main.current())).collect();
        results[..values.len()].copy_from_slice(cast(&values));
    }

    fn evaluate_aux_transition<B, E>(
        &self,
        main: &EvaluationFrame<B>,
        auxiliary: &EvaluationFrame<E>,
        public: &[B],
        challenges: &AuxRandElements<E>,
        results: &mut [E],
    ) where
        B: FieldElement<BaseField = F>,
        E: FieldElement<BaseField = F> + ExtensionOf<B>,
    {
        let frame = Frame::<Q> {
            row: cast(main.current()),
            public: cast(public),
            auxiliary: cast(auxiliary.current()),
            next_sum: cast(auxiliary.next())[0],
        };
        let mut values = vec![Q::ZERO; results.len()];
        self.claim.auxiliary_constraints(&frame, cast(challenges.rand_elements()), &mut values);
        results.copy_from_slice(cast(&values));
    }

    fn get_assertions(&self) -> Vec<Assertion<F>> {
        vec![Assertion::single(0, self.trace_length() - 1, F::ZERO)]
    }

    fn get_aux_assertions<E: FieldElement<BaseField = F>>(&self, _: &AuxRandElements<E>) -> Vec<Assertion<E>> {
        let total = cast(&[self.claim.total])[0];
        vec![Assertion::single(0, 0, E::ZERO), Assertion::single(0, self.trace_length() - 1, total)]
    }
}
