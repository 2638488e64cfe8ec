//! Keeps what is slow to find out, for as long as a run stays in one root.

use std::any::Any;
use std::sync::{Arc, Mutex};

use teamai_base::threads::locked;

/// One value of each type. The module that knows a type keeps it up to date.
#[derive(Clone, Default)]
pub(crate) struct Memo(Arc<Mutex<Vec<Arc<dyn Any + Send + Sync>>>>);

impl Memo {
    pub(crate) fn get<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        let mut all = locked(&self.0);
        all.iter().find_map(|one| one.clone().downcast().ok()).unwrap_or_else(|| {
            let new = Arc::new(T::default());
            all.push(new.clone());
            new
        })
    }
}
