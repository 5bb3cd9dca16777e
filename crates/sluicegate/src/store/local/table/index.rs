//! A shard's hash index: chains of nodes under linear hashing. It grows by splitting one bucket at
//! a time, and shrinks by merging one, so no call pays for moving the whole index.

use super::Host;
use super::node::Node;
use super::shard::{Link, Shard, State};
use crate::store::backend::TableFailure;

pub(super) const FIRST_BUCKETS: usize = 8;
/// No seeded hash makes a chain this long, and the journal holds the split of any shorter one.
pub(super) const MAX_CHAIN: usize = 200;

impl<H: Host> Shard<'_, H> {
    #[inline(always)]
    pub(super) fn buckets(&self) -> usize {
        FIRST_BUCKETS + self.state(State::Splits) as u32 as usize
    }

    #[inline(always)]
    pub(super) fn bucket_of(&self, hash: u32) -> usize {
        bucket_among(self.buckets(), hash)
    }

    /// Where the chain for a hash begins, or 0.
    #[inline(always)]
    pub(super) fn first_of(&self, hash: u32) -> Result<usize, TableFailure> {
        let bucket = self.bucket_of(hash);
        match self.index.get(bucket / 2) {
            Some(word) => Ok((word >> (bucket % 2 * 32)) as u32 as usize),
            None => Err(TableFailure::Damaged),
        }
    }

    /// The first node in a bucket that is `wanted`, and the link that points to it.
    #[inline(always)]
    pub(super) fn search(
        &self,
        bucket: usize,
        mut wanted: impl FnMut(Node) -> Result<bool, TableFailure>,
    ) -> Result<Option<(Link, Node)>, TableFailure> {
        let mut link = Link::bucket(bucket);
        for _ in 0..MAX_CHAIN {
            let node = match self.follow(link)? {
                0 => return Ok(None),
                at => self.node(at)?,
            };
            if wanted(node)? {
                return Ok(Some((link, node)));
            }
            link = node.next();
        }
        Err(TableFailure::Damaged)
    }

    /// Visits every node in a bucket.
    pub(super) fn visit(
        &self,
        bucket: usize,
        mut each: impl FnMut(Node) -> Result<(), TableFailure>,
    ) -> Result<(), TableFailure> {
        self.search(bucket, |node| each(node).map(|()| false)).map(drop)
    }

    /// Visits the nodes whose hash leaves `part` over when it is divided by `parts`, which is a power of two. A split never
    /// moves a key from one part to another.
    pub(super) fn visit_part(
        &self,
        part: usize,
        parts: usize,
        mut each: impl FnMut(Node) -> Result<(), TableFailure>,
    ) -> Result<(), TableFailure> {
        // While there are fewer buckets than parts, several parts share one.
        let mut each_own = |node: Node| if node.hash as usize % parts == part { each(node) } else { Ok(()) };
        let mut buckets = (self.bucket_of(part as u32)..self.buckets()).step_by(parts);
        buckets.try_for_each(|bucket| self.visit(bucket, &mut each_own))
    }

    pub(super) fn link(&mut self, node: Node) -> Result<(), TableFailure> {
        self.add(State::Nodes, 1);
        self.push(self.bucket_of(node.hash), node)
    }

    pub(super) fn unlink(&mut self, node: Node) -> Result<(), TableFailure> {
        let found = self.search(self.bucket_of(node.hash), |other| Ok(other.at == node.at))?;
        let (link, _) = found.ok_or(TableFailure::Damaged)?;
        self.add(State::Nodes, -1);
        self.point(link, self.follow(node.next())?)
    }

    /// Splits buckets while there are more than one node for every two, and room for more.
    pub(super) fn split_buckets(&mut self) -> Result<(), TableFailure> {
        // An insert adds at most a record and a name, so this keeps up.
        for _ in 0..4 {
            let new = self.buckets();
            if new >= self.index.len() * 2 || self.state(State::Nodes) <= new as u64 / 2 {
                break;
            }
            self.add(State::Splits, 1);
            self.move_chain(split_from(new), new)?;
        }
        Ok(())
    }

    /// Merges up to `most` buckets while there are more than four for every node. False if there was none to merge.
    pub(super) fn merge_buckets(&mut self, most: usize) -> Result<bool, TableFailure> {
        let wanted = (self.state(State::Nodes) as u32 as usize).saturating_mul(4).max(FIRST_BUCKETS);
        let merges = self.buckets().saturating_sub(wanted).min(most);
        for _ in 0..merges {
            self.add(State::Splits, -1);
            self.move_chain(self.buckets(), split_from(self.buckets()))?;
        }
        Ok(merges > 0)
    }

    /// Moves the nodes of one bucket that now belong in another, and commits.
    fn move_chain(&mut self, from: usize, to: usize) -> Result<(), TableFailure> {
        while let Some((link, node)) = self.search(from, |node| Ok(self.bucket_of(node.hash) == to))? {
            self.point(link, self.follow(node.next())?)?;
            self.push(to, node)?;
        }
        self.commit();
        Ok(())
    }

    fn push(&mut self, bucket: usize, node: Node) -> Result<(), TableFailure> {
        self.point(node.next(), self.follow(Link::bucket(bucket))?)?;
        self.point(Link::bucket(bucket), node.at)
    }
}

#[inline(always)]
pub(super) fn bucket_among(buckets: usize, hash: u32) -> usize {
    let mask = usize::MAX >> buckets.leading_zeros();
    let bucket = hash as usize & mask;
    std::hint::select_unpredictable(bucket < buckets, bucket, bucket & (mask >> 1))
}

fn split_from(bucket: usize) -> usize {
    bucket - (1 << bucket.ilog2())
}
