//! The objects of one kind at one moment.

use std::{ops::Deref, sync::Arc};

/// By namespace and name. A store hands out the same one until an object changes.
pub struct Listing<T>(Arc<[Arc<T>]>);

/// A cluster-wide object.
pub trait Named {
    fn name(&self) -> &str;
}

impl<T> Listing<T> {
    /// Whether no object has changed between the two.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T: Named> Listing<T> {
    pub fn named(&self, name: &str) -> Option<&T> {
        let index = self.binary_search_by(|it| it.name().cmp(name)).ok()?;
        Some(&self[index])
    }

    /// Each object that has come, gone or changed, as it was and as it is.
    pub fn changes_since<'a>(&'a self, earlier: &'a Self) -> Vec<[Option<&'a T>; 2]> {
        let (mut before, mut changes) = (earlier.iter().peekable(), Vec::new());
        for object in self.iter() {
            if before.next_if(|it| Arc::ptr_eq(it, object)).is_some() {
                continue;
            }
            while let Some(gone) = before.next_if(|it| it.name() < object.name()) {
                changes.push([Some(&**gone), None]);
            }
            let was = before.next_if(|it| it.name() == object.name());
            changes.push([was.map(Arc::as_ref), Some(object)]);
        }
        changes.extend(before.map(|gone| [Some(&**gone), None]));
        changes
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
        Self(objects.into_iter().collect())
    }
}
