//! `LOAD DATA`. It reads the files by the table's declared layout and inserts their rows. The files stay.

use hiveql_catalogs::hive::{Files, partition_name};
use hiveql_catalogs::storage;
use hiveql_functions::Typed;
use itertools::Itertools;

use super::{Run, layout};
use crate::bind::Bound;
use crate::error::{Error, ErrorKind, Result};
use crate::resolve::Relation;
use crate::syntax::ast::Name;
use crate::syntax::statement::PartitionValue;

/// A property of text tables that a session may also set.
const EXTENDED_BOOLEANS: &str = "hive.lazysimple.extended_boolean_literal";

impl Run<'_> {
    pub(super) async fn load(
        &mut self,
        path: &str,
        overwrite: bool,
        name: &Name,
        partition: &[PartitionValue],
    ) -> Result<()> {
        let destination = self.destination(name, partition).await?;
        let (declared, mut properties) = match &destination.table.relation {
            Relation::Hive(table) => {
                (Some(table.descriptor().files.layout.clone()), table.descriptor().properties.clone())
            }
            Relation::Iceberg(table) => Some(table.definition().properties)
                .map(|properties| (layout::from_properties(&properties), properties))
                .unwrap_or_default(),
            Relation::View(_) | Relation::Rows(_) => Default::default(),
        };
        if let Some(value) = self.state.settings.get(EXTENDED_BOOLEANS) {
            properties.entry(EXTENDED_BOOLEANS.into()).or_insert(value.into());
        }
        let location = storage::absolute(path)?;
        let listed = self.state.catalogs.storage.list_matching(&location).await?;
        let is_folder = location.strip_prefix("file://").is_some_and(|folder| std::path::Path::new(folder).is_dir());
        if listed.is_empty() && !is_folder {
            return Err(Error::new(ErrorKind::NotFound, format!("there are no files at {location}")));
        }
        // Folders named like partitions give their values to the files in them.
        let partition_columns = destination.table.partition_columns();
        let open = destination.open_columns();
        let folders = listed.iter().filter_map(|file| Some(file.relative.rsplit_once('/')?.0)).unique().collect_vec();
        let named = open.iter().copied().filter(|index| {
            let prefix = format!("{}=", destination.columns[*index].name);
            partition_columns.contains(index)
                && folders.iter().any(|folder| folder.split('/').any(|part| part.starts_with(&prefix)))
        });
        let named = named.collect_vec();
        let stored = open.iter().copied().filter(|index| !named.contains(index)).collect_vec();
        let columns = stored.iter().map(|index| destination.columns[*index].clone()).collect();
        let files =
            Files { location, layout: declared.map_or_else(|| layout::default(&self.state.settings), Ok)?, columns };
        let source = self.files_as_table(files, properties);
        let mut binder = self.binder();
        let Bound { plan, mut fields } = binder.relation(&source)?;
        let file_name = fields.remove(stored.len()).value;
        for column in named.iter().map(|index| &destination.columns[*index]) {
            let escaped = binder
                .invoke("regexp_extract", [file_name.clone(), format!(r".*/\Q{}\E=([^/]*)/", column.name).into()])?;
            let text = binder.invoke("url_decode", [binder.invoke("replace", [escaped, "+".into(), "%2B".into()])?])?;
            let value: Typed =
                binder.cast(binder.invoke("nullif", [text, partition_name::DEFAULT.into()])?, &column.ty)?;
            fields.push(crate::bind::Field::new(&column.name, value));
        }
        let rows = destination.complete(&mut binder, Bound { plan, fields }, &[stored, named].concat())?;
        self.write(rows, &destination, overwrite).await
    }
}
