//! The objects of one kind at one moment.

use std::{cmp::Ordering, ops::Deref, sync::Arc};

/// By namespace and name. A store hands out the same one until an object changes.
pub struct Listing<T>(Arc<Vec<Arc<T>>>);

/// How many objects in a row may have changed before the rest of a spare list is lost sight of.
const LOOK_AHEAD: usize = 64;

/// A cluster-wide object.
pub trait Named {
    fn name(&self) -> &str;
}

impl<T> Listing<T> {
    /// To copy a pointer is to visit its object, so those that `spare` has are moved from there.
    pub(super) fn of<'a>(objects: impl Iterator<Item = &'a Arc<T>>, spare: Self) -> Self
    where
        T: 'a,
    {
        let mut spare = Arc::into_inner(spare.0).unwrap_or_default().into_iter();
        let each = objects.map(|object| {
            let mut near = spare.as_slice().iter().take(LOOK_AHEAD);
            let place = near.position(|it| Arc::ptr_eq(it, object));
            (place.and_then(|it| spare.nth(it))).unwrap_or_else(|| object.clone())
        });
        each.collect()
    }

    /// Whether no object has changed between the two.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Each object that has come, gone or changed, as it was and as it is. `order` is that of their names.
    pub fn changes_by<'a>(
        &'a self,
        earlier: &'a Self,
        order: impl Fn(&T, &T) -> Ordering,
    ) -> Vec<[Option<&'a T>; 2]> {
        let (mut before, mut changes) = (earlier.iter().peekable(), Vec::new());
        for object in self.iter() {
            if before.next_if(|it| Arc::ptr_eq(it, object)).is_some() {
                continue;
            }
            while let Some(gone) = before.next_if(|it| order(it, object).is_lt()) {
                changes.push([Some(&**gone), None]);
            }
            let was = before.next_if(|it| order(it, object).is_eq());
            changes.push([was.map(Arc::as_ref), Some(object)]);
        }
        changes.extend(before.map(|gone| [Some(&**gone), None]));
        changes
    }
}

impl<T: Named> Listing<T> {
    pub fn named(&self, name: &str) -> Option<&T> {
        let index = self.binary_search_by(|it| it.name().cmp(name)).ok()?;
        Some(&self[index])
    }

    /// As [`Self::changes_by`].
    pub fn changes_since<'a>(&'a self, earlier: &'a Self) -> Vec<[Option<&'a T>; 2]> {
        self.changes_by(earlier, |a, b| a.name().cmp(b.name()))
    }
}

impl<T> Clone for Listing<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Default for Listing<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Deref for Listing<T> {
    type Target = [Arc<T>];

    fn deref(&self) -> &[Arc<T>] {
        &self.0
    }
}

impl<T> FromIterator<Arc<T>> for Listing<T> {
    fn from_iter<I: IntoIterator<Item = Arc<T>>>(objects: I) -> Self {
        Self(Arc::new(objects.into_iter().collect()))
    }
}
