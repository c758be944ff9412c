//! Cuts a text file into pieces of whole lines, each line ending in `\n`.

use std::io::{BufRead, Read};

use bytes::{Buf, Bytes};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use memchr::{memchr, memchr_iter, memrchr, memrchr_iter};

use crate::formats::Request;
use crate::storage::File;
use crate::{Error, Result};

const FETCH_SIZE: u64 = 8 << 20;
/// A piece becomes one batch, and stays in a core's cache while its columns are decoded.
const PIECE_SIZE: usize = 512 << 10;
/// How far past its range a split reads at first, to find the end of its last line.
const OVERSHOOT: u64 = 16 << 10;
const LONGEST_LINE: usize = 1 << 30;
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

#[derive(Clone, Copy)]
pub(super) enum Codec {
    Gzip,
    Bzip2,
    Deflate,
    Zstd,
    Unsupported(&'static str),
}

impl Codec {
    /// Hadoop goes by the file's name, and so do we.
    pub fn of(location: &str) -> Option<Self> {
        Some(match location.rsplit_once('.')?.1 {
            "gz" => Self::Gzip,
            "bz2" => Self::Bzip2,
            "deflate" => Self::Deflate,
            "zst" => Self::Zstd,
            "snappy" => Self::Unsupported("Snappy"),
            "lz4" => Self::Unsupported("LZ4"),
            "lzo" | "lzo_deflate" => Self::Unsupported("LZO"),
            _ => return None,
        })
    }

    fn decoder<'a>(self, input: impl BufRead + 'a) -> Result<Box<dyn Read + 'a>> {
        Ok(match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
            Self::Deflate => Box::new(flate2::bufread::ZlibDecoder::new(input)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(input)?),
            Self::Unsupported(name) => {
                return Err(Error::Unsupported(format!("text compressed with {name} is not supported yet")));
            }
        })
    }
}

pub(super) fn pieces(
    request: Request,
    header_lines: usize,
    footer_lines: usize,
) -> Result<BoxStream<'static, Result<Bytes>>> {
    let Request { file, size, range, .. } = request;
    let mut cutter = Cutter { header_lines, footer_lines, at_start: range.start == 0, held: Vec::new() };
    let blocks = match Codec::of(file.location()) {
        Some(codec) => decompressed(codec, lines_starting_in(file, size, 0, size)),
        None => lines_starting_in(file, size, range.start, range.end),
    };
    let pieces = blocks.map_ok(Some).chain(stream::once(async { Ok(None) })).map(move |block| {
        let pieces = cutter.cut(block?)?;
        Ok::<_, Error>(stream::iter(pieces).map(Ok))
    });
    Ok(pieces.try_flatten().boxed())
}

/// The bytes of the lines that start in `start..end`.
fn lines_starting_in(file: File, size: u64, start: u64, end: u64) -> BoxStream<'static, Result<Bytes>> {
    // A line starts at `start` if the byte before it ends one.
    let first = (start.saturating_sub(1), start > 0);
    let blocks = stream::try_unfold(Some(first), move |state| {
        let file = file.clone();
        async move {
            let Some((offset, mut in_earlier_line)) = state.filter(|(offset, _)| *offset < size) else {
                return Ok(None);
            };
            let stop = size.min(offset + FETCH_SIZE).min(end.max(offset) + OVERSHOOT);
            let mut block = file.read_range(offset..stop).await?;
            let own_bytes = (end - 1).saturating_sub(offset) as usize;
            let last_break = block.get(own_bytes..).and_then(|rest| memchr(b'\n', rest));
            block.truncate(last_break.map_or(block.len(), |found| own_bytes + found + 1));
            if in_earlier_line {
                let first_break = memchr(b'\n', &block);
                block.advance(first_break.map_or(block.len(), |found| found + 1));
                in_earlier_line = first_break.is_none();
            }
            Ok(Some((block, last_break.is_none().then_some((stop, in_earlier_line)))))
        }
    });
    blocks.boxed()
}

/// Decompresses on a thread of its own, since the decoders pull their input.
fn decompressed(codec: Codec, blocks: BoxStream<'static, Result<Bytes>>) -> BoxStream<'static, Result<Bytes>> {
    let (sender, mut receiver) = tokio::sync::mpsc::channel(2);
    let input = Blocking { blocks, current: Bytes::new(), runtime: tokio::runtime::Handle::current() };
    let decoding = tokio::task::spawn_blocking(move || {
        let mut decoder = codec.decoder(std::io::BufReader::new(input))?;
        loop {
            let mut block = Vec::with_capacity(PIECE_SIZE);
            let size = decoder.by_ref().take(PIECE_SIZE as u64).read_to_end(&mut block)?;
            if size == 0 || sender.blocking_send(Bytes::from(block)).is_err() {
                return Ok(());
            }
        }
    });
    let outcome = stream::once(async { decoding.await?.map(|()| Bytes::new()) });
    stream::poll_fn(move |context| receiver.poll_recv(context)).map(Ok).chain(outcome).boxed()
}

struct Blocking {
    blocks: BoxStream<'static, Result<Bytes>>,
    current: Bytes,
    runtime: tokio::runtime::Handle,
}

impl Read for Blocking {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        if self.current.is_empty() {
            self.current =
                self.runtime.block_on(self.blocks.try_next()).map_err(std::io::Error::other)?.unwrap_or_default();
        }
        (&mut self.current).reader().read(buffer)
    }
}

/// Turns blocks that end anywhere into pieces that end with a line.
struct Cutter {
    header_lines: usize,
    footer_lines: usize,
    at_start: bool,
    /// The start of an unfinished line, after any lines that may turn out to be the footer.
    held: Vec<u8>,
}

impl Cutter {
    /// Takes the next block, or `None` at the end.
    fn cut(&mut self, block: Option<Bytes>) -> Result<Vec<Bytes>> {
        let mut pieces = Vec::new();
        let Some(mut block) = block else {
            if self.held.last().is_some_and(|last| *last != b'\n') && !(self.at_start && self.held == BYTE_ORDER_MARK) {
                self.held.push(b'\n');
            }
            return Ok(self.finish(Bytes::new()).into_iter().collect());
        };
        while !block.is_empty() {
            // Joining costs a copy, so only one line is joined to what is held.
            let end = match self.held.is_empty() || self.footer_lines > 0 {
                true => memrchr(b'\n', &block[..PIECE_SIZE.min(block.len())]).or_else(|| memchr(b'\n', &block)),
                false => memchr(b'\n', &block),
            };
            match end {
                Some(end) => pieces.extend(self.finish(block.split_to(end + 1))),
                None => self.held.extend_from_slice(&block.split_off(0)),
            }
        }
        if self.held.len() > LONGEST_LINE {
            return Err(Error::Invalid("it has a line of more than 1 GiB".into()));
        }
        Ok(pieces)
    }

    fn finish(&mut self, lines: Bytes) -> Option<Bytes> {
        let mut piece =
            if self.held.is_empty() { lines } else { [&std::mem::take(&mut self.held), &lines[..]].concat().into() };
        if std::mem::take(&mut self.at_start) && piece.starts_with(BYTE_ORDER_MARK) {
            piece.advance(BYTE_ORDER_MARK.len());
        }
        if memchr(b'\r', &piece).is_some() {
            piece = with_plain_breaks(&piece).into();
        }
        while self.header_lines > 0
            && let Some(end) = memchr(b'\n', &piece)
        {
            piece.advance(end + 1);
            self.header_lines -= 1;
        }
        if self.footer_lines > 0 {
            let rows_end = memrchr_iter(b'\n', &piece).nth(self.footer_lines).map_or(0, |end| end + 1);
            self.held = piece.split_off(rows_end).to_vec();
        }
        (!piece.is_empty()).then_some(piece)
    }
}

/// Hadoop ends a line at `\n`, `\r\n` or a lone `\r`.
fn with_plain_breaks(text: &[u8]) -> Vec<u8> {
    let (mut plain, mut start) = (Vec::with_capacity(text.len()), 0);
    for found in memchr_iter(b'\r', text) {
        plain.extend_from_slice(&text[start..found]);
        plain.extend((text.get(found + 1) != Some(&b'\n')).then_some(b'\n'));
        start = found + 1;
    }
    plain.extend_from_slice(&text[start..]);
    plain
}
