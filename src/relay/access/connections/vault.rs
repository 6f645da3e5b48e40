//! One owner's encrypted rows. Each is bound to its owner and its name, so a row that is moved does not open.

use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::config::oauth::decode_key;
use crate::json::Json;
use crate::relay::access::context::RequestContext;
use crate::relay::state::owner::Owner;
use crate::relay::state::records::{Record, Sealed};
use crate::relay::state::store::{Key, Operation, Row, Store};
use crate::relay::wire::error::ApiError;

const NONCE_BYTES: usize = 24;

/// What a vault can hold, as JSON.
pub trait Secret: Serialize + DeserializeOwned {
    const TABLE: &'static str;
    /// None for what is kept until it is deleted.
    const LIFE_MS: Option<u64> = None;
}

pub struct Vault {
    context: Rc<RequestContext>,
    owner: String,
    pub store: Store,
    /// The newest first.
    ciphers: Vec<XChaCha20Poly1305>,
}

/// A row as it was read.
pub struct VaultRow<T> {
    /// None if there is no row, or no key opens it.
    pub value: Option<T>,
    pub record: Sealed,
    pub has_old_key: bool,
    /// What a swap must find.
    pub stored: Option<String>,
}

impl<T> VaultRow<T> {
    pub fn is_unreadable(&self) -> bool {
        self.value.is_none() && !self.record.text.is_empty()
    }
}

impl Vault {
    pub fn open(context: &Rc<RequestContext>, owner: &Owner) -> Result<Self, ApiError> {
        let keys = context.config.encryption_key.iter().flat_map(|keys| keys.all());
        let ciphers = keys.map(|key| {
            let malformed = || {
                ApiError::misconfigured("The relay's `encryption_key` is not 32 bytes in base64.")
            };
            Ok(XChaCha20Poly1305::new(
                &decode_key(&context.resolve(key)?).ok_or_else(malformed)?.into(),
            ))
        });
        Ok(Self {
            context: context.clone(),
            owner: owner.key(),
            store: context.store.of_owner(owner),
            ciphers: ciphers.collect::<Result<_, ApiError>>()?,
        })
    }

    pub async fn read<T: Secret>(&self, id: &str) -> Result<VaultRow<T>, ApiError> {
        self.entry(id, Operation::Get(Key::named(T::TABLE, id))).await
    }

    /// Reads and deletes in one step.
    pub async fn take<T: Secret>(&self, id: &str) -> Result<Option<T>, ApiError> {
        Ok(self.entry(id, Operation::Take(Key::named(T::TABLE, id))).await?.value)
    }

    pub fn put<T: Secret>(&self, id: &str, value: &T) -> Result<Operation, ApiError> {
        Ok(Operation::Put(Key::named(T::TABLE, id), self.row::<T>(&self.seal(id, value)?)))
    }

    /// Writes if the row is still `from`, and returns whether it now holds this record. It is safe to repeat.
    pub async fn swap<T: Secret>(
        &self,
        id: &str,
        from: Option<String>,
        record: &Sealed,
    ) -> Result<bool, ApiError> {
        let swap = Operation::Swap {
            key: Key::named(T::TABLE, id),
            from: from.clone(),
            to: self.row::<T>(record),
        };
        let found = self.store.run(vec![swap]).await?.pop().flatten();
        Ok(found == from || found == Some(record.encode()))
    }

    pub fn seal<T: Secret>(&self, id: &str, value: &T) -> Result<Sealed, ApiError> {
        let random =
            Sha256::digest(self.context.platform.random_id() + &self.context.platform.random_id());
        let sealed = (|| {
            let nonce: [u8; NONCE_BYTES] = *random.first_chunk()?;
            let payload =
                Payload { msg: &serde_json::to_vec(value).ok()?, aad: &self.binding::<T>(id) };
            Some(
                [&nonce[..], &self.ciphers.first()?.encrypt(&nonce.into(), payload).ok()?].concat(),
            )
        })();
        let sealed =
            sealed.ok_or_else(|| ApiError::misconfigured("The relay has no `encryption_key`."))?;
        Ok(Sealed { text: STANDARD.encode(sealed), lock: None })
    }

    async fn entry<T: Secret>(&self, id: &str, read: Operation) -> Result<VaultRow<T>, ApiError> {
        let stored = self.store.run(vec![read]).await?.pop().flatten();
        let record = stored.as_deref().map(Sealed::decode).transpose()?.unwrap_or_default();
        let (bytes, aad) =
            (STANDARD.decode(&record.text).unwrap_or_default(), self.binding::<T>(id));
        let opened = bytes.split_first_chunk::<NONCE_BYTES>().and_then(|(nonce, msg)| {
            let mut ciphers = self.ciphers.iter().enumerate();
            ciphers.find_map(|(age, cipher)| {
                Some((age, cipher.decrypt(nonce.into(), Payload { msg, aad: &aad }).ok()?))
            })
        });
        let has_old_key = opened.as_ref().is_some_and(|(age, _)| *age > 0);
        let value = opened.and_then(|(_, json)| serde_json::from_slice(&json).ok());
        Ok(VaultRow { value, record, has_old_key, stored })
    }

    fn row<T: Secret>(&self, record: &Sealed) -> Row {
        match T::LIFE_MS {
            Some(life_ms) => {
                Row::of(record).unlabelled().until(self.context.platform.now() + life_ms)
            }
            None => Row::of(record).until(Row::NEVER),
        }
    }

    fn binding<T: Secret>(&self, id: &str) -> Vec<u8> {
        Json::list([&self.owner, T::TABLE, id]).to_text().into()
    }
}
