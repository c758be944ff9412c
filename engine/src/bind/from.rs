//! What a `FROM` clause reads.

use std::sync::Arc;

use datafusion::catalog::{MemTable, TableProvider};
use datafusion::common::TableReference;
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::LogicalPlanBuilder;
use hiveql_catalogs::iceberg::{Transform, View};
use hiveql_catalogs::scan::Provider;
use hiveql_functions::Typed;
use hiveql_functions::operators::{self, Arithmetic, Comparison};
use hiveql_types::{Column, Type};
use itertools::Itertools;

use super::scope::{Field, Scope, Visibility};
use super::{Binder, Bound, plans};
use crate::error::{At, Error, Result};
use crate::resolve::{Found, Relation, namespace_of};
use crate::syntax::ast::{Expr, ExprKind, Ident, LateralView, Name, Sample, Source, SourceKind};

/// The view property in which Spark, and we, keep the names that the query's columns had.
pub const QUERY_COLUMNS: &str = "spark.query-column-names";

impl Binder<'_> {
    #[recursive::recursive]
    pub fn source(&mut self, source: &Source) -> Result<Bound> {
        if let Some((_, rows)) = self.shared_source.as_ref().filter(|(at, _)| *at == source.at) {
            return Ok(rows.clone());
        }
        let bound = match &*source.kind {
            SourceKind::Table(name) => self.table(name),
            SourceKind::Query(query) => self.query(query),
            SourceKind::Lateral(input) => self.source(input),
            SourceKind::Unpivot { input, keeps_nulls, value, name, columns } => {
                self.unpivot(input, *keeps_nulls, [name, value], columns)
            }
            SourceKind::Function(call) => self.table_function(call),
            SourceKind::Alias(input, alias, columns) => {
                self.source(input).and_then(|input| self.alias(input, alias, columns))
            }
            SourceKind::Sample(input, sample) => self.sample(input, sample),
            SourceKind::Join(left, kind, right, condition) => self.join(left, *kind, right, condition),
            SourceKind::UniqueJoin(inputs) => self.unique_join(inputs),
            SourceKind::LateralView(input, view) => self.source(input).and_then(|input| self.lateral_view(input, view)),
            SourceKind::Pivot { input, aggregates, column, values } => self.pivot(input, aggregates, column, values),
        };
        bound.at(source.at)
    }

    fn table(&mut self, name: &Name) -> Result<Bound> {
        let mut chain = std::iter::successors(self.ctes.clone(), |link| link.earlier.clone());
        if let Some(link) = chain.find(|link| name.0.len() == 1 && link.cte.name.is(&name.0[0].text)) {
            let own_ctes = std::mem::replace(&mut self.ctes, link.earlier.clone());
            let hidden = self.outer.split_off(link.outer.min(self.outer.len()));
            self.add_ctes(&link.later);
            let rows = self.query(&link.cte.query);
            self.ctes = own_ctes;
            self.outer.extend(hidden);
            return self.alias(rows?, &link.cte.name, &link.cte.columns);
        }
        let found = self.resolver.loaded(&self.current, name)?;
        let mut bound = self.relation(&found)?;
        let table = found
            .namespace
            .catalog
            .iter()
            .chain(&found.namespace.levels)
            .chain([&name.last().text])
            .cloned()
            .collect_vec();
        bound.fields.iter_mut().for_each(|field| field.table = table.clone());
        Ok(bound)
    }

    pub fn relation(&mut self, found: &Found) -> Result<Bound> {
        let mut columns = found.columns()?;
        let provider = match &found.relation {
            Relation::View(view) => {
                return self.expanding(&format!("the view {}", found.name), |binder| binder.view(found, view));
            }
            Relation::Rows(batch) => {
                return self.scan(
                    &found.full_name(),
                    Arc::new(MemTable::try_new(batch.schema(), vec![vec![batch.clone()]])?),
                    &columns,
                );
            }
            Relation::Iceberg(table) => Provider::with_file_name(table.clone()),
            Relation::Hive(table) => Provider::with_file_name(table.clone()),
        };
        if columns.is_empty() {
            return Err(Error::unsupported(format!(
                "the table `{}`, whose columns only its SerDe knows,",
                found.full_name()
            )));
        }
        columns.push(Column::new(Provider::FILE_NAME, Type::String));
        let mut bound = self.scan(&found.full_name(), Arc::new(provider), &columns)?;
        bound.fields[columns.len() - 1].visibility = Visibility::Virtual;
        found.partition_columns().into_iter().for_each(|index| bound.fields[index].is_partition = true);
        Ok(bound)
    }

    /// DataFusion takes two scans for equal if their names are, so `name` must tell the table from all others.
    pub fn scan(&mut self, name: &str, provider: Arc<dyn TableProvider>, columns: &[Column]) -> Result<Bound> {
        let scan = LogicalPlanBuilder::scan(TableReference::bare(name), provider_as_source(provider), None)?.build()?;
        let values = plans::all_columns(&scan)
            .into_iter()
            .zip(columns)
            .map(|(expr, column)| (column.name.clone(), Typed { expr, ty: column.ty.clone() }));
        self.project(scan, values)
    }

    fn view(&mut self, found: &Found, view: &View) -> Result<Bound> {
        (self.current, self.context.semantics.dialect) = (namespace_of(view), view.dialect);
        let rows = self.query(&*self.resolver.view_query(found)?)?;
        // The tables under a `*` may have gained or moved columns since.
        let names = view
            .properties
            .get(QUERY_COLUMNS)
            .map(|names| names.split(',').collect_vec())
            .filter(|names| names.len() == view.columns.len() && names.iter().all_unique());
        let chosen = match names {
            Some(names) => names
                .iter()
                .map(|name| rows.fields.iter().find(|field| field.name.eq_ignore_ascii_case(name)))
                .collect(),
            None => (rows.fields.len() == view.columns.len()).then(|| rows.fields.iter().collect_vec()),
        };
        let chosen =
            chosen.ok_or_else(|| Error::invalid("its query no longer gives the columns that it was made with"))?;
        self.project(
            rows.plan,
            view.columns.iter().zip(chosen).map(|(column, field)| (column.name.clone(), field.value.clone())),
        )
    }

    fn alias(&self, mut rows: Bound, alias: &Ident, columns: &[Ident]) -> Result<Bound> {
        rows.fields.retain(|field| field.visibility != Visibility::Qualified);
        rows.fields.sort_by_key(|field| field.visibility == Visibility::Virtual);
        let shown = rows.fields.partition_point(|field| field.visibility == Visibility::Always);
        // Hive lets the names run out early.
        self.rename(&mut rows.fields[..if self.is_hive() { shown.min(columns.len()) } else { shown }], columns)?;
        rows.fields.iter_mut().for_each(|field| field.table = vec![alias.text.clone()]);
        Ok(rows)
    }

    pub(super) fn lateral_view(&mut self, input: Bound, view: &LateralView) -> Result<Bound> {
        let LateralView { is_outer, call, alias, columns } = view;
        let ((rows, keeps_empty), id) =
            (self.generator(call, &Scope::new(&input.fields, &input.plan))?, self.ids.next("rows"));
        let rows = super::expressions::of_single_rows(rows, "LATERAL VIEW").at(call.at)?;
        let table = alias.iter().map(|alias| alias.text.clone()).collect_vec();
        let mut added = self
            .generated_columns(&rows, &id)
            .into_iter()
            .map(|(name, value)| Field { table: table.clone(), ..Field::new(name, value) })
            .collect_vec();
        self.rename(&mut added, columns)?;
        let plan = self.generate(input.plan, rows, &id, keeps_empty || *is_outer)?;
        Ok(Bound {
            plan: self.materialize(plan, added.iter_mut().map(|field| &mut field.value))?,
            fields: [input.fields, added].concat(),
        })
    }

    fn table_function(&mut self, call: &Expr) -> Result<Bound> {
        if let ExprKind::Call(range) = &*call.kind
            && range.name == "range"
        {
            let numbers: Vec<Typed> = range.arguments.iter().map(|argument| self.standalone(argument)).try_collect()?;
            let (start, end, step) = match numbers.iter().map(Typed::as_integer).collect::<Option<Vec<_>>>().as_deref()
            {
                Some(&[end]) => (0, end, 1),
                Some(&[start, end]) => (start, end, 1),
                Some(&[start, end, step] | &[start, end, step, _]) if step != 0 => (start, end, step),
                _ => {
                    return Err(Error::invalid(
                        "range takes constant integers: an end, or a start, an end and a step other than 0",
                    ));
                }
            };
            let id = Column::new("id", Type::BigInt);
            return self.scan(
                &format!("range({start}, {end}, {step})"),
                crate::execute::range(&id, start, end, step),
                &[id],
            );
        }
        let one_row = Bound { plan: LogicalPlanBuilder::empty(true).build()?, fields: Vec::new() };
        self.lateral_view(
            one_row,
            &LateralView { is_outer: false, call: call.clone(), alias: None, columns: Vec::new() },
        )
    }

    fn sample(&mut self, input: &Source, sample: &Sample) -> Result<Bound> {
        // Hive's optimizer gives up on a query with a sample.
        self.context.trims_constants = false;
        let Bound { plan, fields } = self.source(input)?;
        let keeps = match sample {
            Sample::Rows(count) => return Ok(Bound { plan: plans::limit(plan, 0, Some(*count))?, fields }),
            Sample::Percent { share, seed } => {
                let draw = self.invoke("rand", seed.map(|seed| Typed::from(seed as i64)).as_slice())?;
                operators::compare(&self.context, draw, Comparison::Less, (*share).into())?
            }
            Sample::Bucket { number, out_of, on } => {
                let keys = if on.is_empty() {
                    self.bucket_columns(input, &fields)?
                } else {
                    self.exprs(on, &Scope::new(&fields, &plan))?
                };
                let operate =
                    |left, operation, right: i64| operators::arithmetic(&self.context, left, operation, right.into());
                let bucket = operate(
                    operate(self.invoke("murmur_hash", keys)?, Arithmetic::BitAnd, i32::MAX.into())?,
                    Arithmetic::Remainder,
                    *out_of as i64,
                )?;
                operators::compare(&self.context, bucket, Comparison::Equal, (*number as i64 - 1).into())?
            }
        };
        Ok(Bound { plan: plans::filter(plan, keeps)?, fields })
    }

    fn bucket_columns(&self, source: &Source, fields: &[Field]) -> Result<Vec<Typed>> {
        let names = match &*source.kind {
            SourceKind::Alias(inner, ..) => return self.bucket_columns(inner, fields),
            SourceKind::Table(name)
                if let Ok(Found { relation: Relation::Iceberg(table), .. }) =
                    self.resolver.loaded(&self.current, name) =>
            {
                let declared = table
                    .property(crate::statements::CLUSTERED_BY)
                    .map(|names| names.split(',').map(str::to_owned).collect());
                let partitioning = table.definition().partitioning.into_iter();
                declared.unwrap_or_else(|| {
                    partitioning
                        .filter(|field| matches!(field.transform, Transform::Bucket(_)))
                        .map(|field| field.column)
                        .collect_vec()
                })
            }
            _ => Vec::new(),
        };
        let keys = names
            .iter()
            .filter_map(|name| Some(fields.iter().find(|field| field.name == *name)?.value.clone()))
            .collect_vec();
        if keys.is_empty() {
            Err(Error::invalid("this TABLESAMPLE needs ON and the columns to hash"))
        } else {
            Ok(keys)
        }
    }
}
