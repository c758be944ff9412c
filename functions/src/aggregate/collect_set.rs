//! `collect_set`, with the values in the order that they were first seen, as in Hive.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, UInt32Array};
use arrow::compute::{and, filter, is_not_null, not};
use arrow::datatypes::{DataType, Field, FieldRef, Schema, UInt32Type};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility,
};
use datafusion::physical_plan::aggregates::group_values::{GroupValues, new_group_values};
use datafusion::physical_plan::aggregates::order::GroupClustering;

use crate::Result;
use crate::lists::{Lists, Picks};

pub fn function() -> Arc<AggregateUDF> {
    Arc::new(AggregateUDF::new_from_impl(CollectSet(Signature::any(1, Volatility::Immutable))))
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct CollectSet(Signature);

impl AggregateUDFImpl for CollectSet {
    fn name(&self) -> &str {
        "collect_set"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        Ok(DataType::new_list(types[0].clone(), true))
    }

    fn state_fields(&self, arguments: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        Ok(vec![Arc::new(Field::new(format!("{}[set]", arguments.name), arguments.return_type().clone(), true))])
    }

    fn supports_null_handling_clause(&self) -> bool {
        true
    }

    fn accumulator(&self, arguments: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(Set(Sets::new(arguments.expr_fields[0].data_type())?.into())))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, arguments: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(Box::new(Sets::new(arguments.expr_fields[0].data_type())?))
    }
}

/// The distinct pairs of a group and a value, in one hash table.
struct Sets {
    pairs: Box<dyn GroupValues>,
    ty: DataType,
    groups: usize,
}

impl std::fmt::Debug for Sets {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Sets")
    }
}

impl Sets {
    fn new(ty: &DataType) -> Result<Self> {
        let schema =
            Schema::new(vec![Field::new("group", DataType::UInt32, false), Field::new("value", ty.clone(), true)]);
        Ok(Self { pairs: new_group_values(Arc::new(schema), &GroupClustering::None)?, ty: ty.clone(), groups: 0 })
    }

    fn add(&mut self, groups: UInt32Array, values: &ArrayRef, wanted: Option<&BooleanArray>) -> Result<()> {
        let present = is_not_null(values)?;
        let kept = wanted.map_or(Ok(present.clone()), |wanted| and(&present, wanted))?;
        self.pairs.intern(&[filter(&groups, &kept)?, filter(values, &kept)?], &mut Vec::new())
    }

    fn merge(&mut self, groups: &[usize], sets: &ArrayRef) -> Result<()> {
        let sets = Lists::new(sets);
        let picks = Picks::new(sets.rows(), |row| sets.get(row))?;
        self.add(picks.parents().unary(|row| groups[row as usize] as u32), &picks.take(&sets.values)?, None)
    }

    /// Takes out the sets of the first `count` groups.
    fn take(&mut self, count: usize) -> Result<ArrayRef> {
        let pairs = std::mem::replace(&mut self.pairs, Self::new(&self.ty)?.pairs).emit(EmitTo::All)?;
        let groups = pairs[0].as_primitive::<UInt32Type>();
        // A counting sort: each group's start moves on to its end as its values are placed.
        let mut ends = vec![0; self.groups.max(count) + 1];
        groups.values().iter().for_each(|group| ends[*group as usize + 1] += 1);
        (1..ends.len()).for_each(|group| ends[group] += ends[group - 1]);
        let mut order = vec![0; groups.len()];
        for (at, group) in groups.values().iter().enumerate() {
            order[ends[*group as usize]] = at;
            ends[*group as usize] += 1;
        }
        let start = |group: usize| group.checked_sub(1).map_or(0, |previous| ends[previous]);
        let picks = Picks::new(count, |group| Some(order[start(group)..ends[group]].iter().copied()))?;
        let taken = BooleanArray::from_unary(groups, |group| (group as usize) < count);
        self.add(groups.unary(|group| group.wrapping_sub(count as u32)), &pairs[1], Some(&not(&taken)?))?;
        self.groups = self.groups.saturating_sub(count);
        picks.lists(&pairs[1])
    }
}

impl GroupsAccumulator for Sets {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        wanted: Option<&BooleanArray>,
        count: usize,
    ) -> Result<()> {
        self.groups = count;
        self.add(UInt32Array::from_iter_values(groups.iter().map(|group| *group as u32)), &values[0], wanted)
    }

    fn merge_batch(&mut self, values: &[ArrayRef], groups: &[usize], count: usize) -> Result<()> {
        self.groups = count;
        self.merge(groups, &values[0])
    }

    fn evaluate(&mut self, emit: EmitTo) -> Result<ArrayRef> {
        self.take(if let EmitTo::First(count) = emit { count } else { self.groups })
    }

    fn state(&mut self, emit: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![GroupsAccumulator::evaluate(self, emit)?])
    }

    fn convert_to_state(&self, values: &[ArrayRef], wanted: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let is_wanted = |row: usize| wanted.is_none_or(|wanted| wanted.is_valid(row) && wanted.value(row));
        Ok(vec![Picks::new(values[0].len(), |row| Some(is_wanted(row).then_some(row)))?.lists(&values[0])?])
    }

    fn size(&self) -> usize {
        self.pairs.size()
    }
}

/// One set alone. DataFusion wants this form to be `Sync`, which its hash table is not.
#[derive(Debug)]
struct Set(std::sync::Mutex<Sets>);

impl Set {
    fn sets(&self) -> std::sync::MutexGuard<'_, Sets> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

impl Accumulator for Set {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.sets().add(UInt32Array::from_value(0, values[0].len()), &values[0], None)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.sets().merge(&vec![0; states[0].len()], &states[0])
    }

    /// A window asks again after more rows, so the set is put back.
    fn evaluate(&mut self) -> Result<ScalarValue> {
        let set = self.sets().take(1)?;
        self.sets().merge(&[0], &set)?;
        ScalarValue::try_from_array(&set, 0)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.evaluate()?])
    }

    fn size(&self) -> usize {
        self.sets().pairs.size()
    }
}
