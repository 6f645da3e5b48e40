//! The relay's client id at an issuer, which all of its users share.

use serde::{Deserialize, Serialize};

use super::account::Account;
use super::vault::{Secret, Vault};
use crate::json::Json;
use crate::mcp::oauth::{Authority, ClientId, Error, Issuer, Scopes, is_same_issuer};
use crate::relay::state::owner::Owner;
use crate::relay::state::records::{PinnedIssuer, Record};
use crate::relay::state::store::{Key, Operation, Row};
use crate::relay::wire::error::ApiError;

/// The least time between two registrations of the same client.
const SETTLING_MS: u64 = 10 * 60 * 1000;

/// Its fields are a stored format.
#[derive(Deserialize, Serialize)]
struct Registration {
    client: ClientId,
    registered_at: u64,
}

/// The client id of a user's login that has not finished, or one that the issuer has disowned.
#[derive(Deserialize, Serialize)]
pub(super) struct Doubted(pub String);

impl Secret for Doubted {
    const TABLE: &'static str = "attempt";
    const LIFE_MS: Option<u64> = Some(24 * 60 * 60 * 1000);
}

impl Secret for Registration {
    const TABLE: &'static str = "registration";
}

impl Account {
    /// A [`Doubted`] client is replaced: at a login, an issuer that has forgotten one tells only the user.
    pub(super) async fn issuer(
        &self,
        authority: &Authority,
        scopes: &Scopes,
        doubted: Option<&str>,
    ) -> Result<Issuer, ApiError> {
        let vault = Vault::open(&self.context, &Owner::relay())?;
        let client = match self.flow.known_client(authority) {
            Some(client) => client,
            None => self.registered(&vault, authority, scopes, doubted).await?,
        };
        let issuer =
            self.flow.issuer_for(authority, client).map_err(|error| self.failure(&error))?;
        if issuer.client.is_configured {
            self.pin(&vault, &issuer).await?;
        }
        Ok(issuer)
    }

    /// Each connection keeps the client that it was made with, so replacing one here ends none.
    async fn registered(
        &self,
        vault: &Vault,
        authority: &Authority,
        scopes: &Scopes,
        doubted: Option<&str>,
    ) -> Result<ClientId, ApiError> {
        const DAY_MS: u64 = 24 * 60 * 60 * 1000;
        let mut sorted: Vec<_> = scopes.iter().collect();
        sorted.sort_unstable();
        let id =
            Json::list([&*authority.issuer, self.flow.redirect_uri()].into_iter().chain(sorted))
                .to_text();
        let now = self.context.platform.now();
        let serves = |Registration { client, registered_at }: &Registration| {
            let is_sound = doubted != Some(&client.id)
                && client.expires_at.is_none_or(|end| now + DAY_MS < end);
            is_sound || now < registered_at + SETTLING_MS
        };
        if let Some(known) = vault.read(&id).await?.value.filter(serves) {
            return Ok(known.client);
        }
        let client =
            self.flow.register(authority, scopes).await.map_err(|error| self.failure(&error))?;
        vault
            .store
            .run(vec![
                vault.put(&id, &Registration { client: client.clone(), registered_at: now })?,
            ])
            .await?;
        Ok(client)
    }

    /// A server that later names another issuer must not thereby be sent the client's secret.
    async fn pin(
        &self,
        vault: &Vault,
        Issuer { name, client, .. }: &Issuer,
    ) -> Result<(), ApiError> {
        let key = Key::of::<PinnedIssuer>(&Json::list([&self.label, &client.id]).to_text());
        let row = Row::of(&PinnedIssuer(name.clone())).until(Row::NEVER);
        let write = match self.flow.issuer {
            Some(_) => Operation::Put(key, row),
            None => Operation::Swap { key, from: None, to: row },
        };
        let found = vault.store.run(vec![write]).await?.pop().flatten();
        if found
            .as_deref()
            .map(PinnedIssuer::decode)
            .transpose()?
            .is_some_and(|first| !is_same_issuer(&first.0, name))
        {
            let message = "The server now names another authorization server than the one that `oauth.client_id` \
                           was first used with. If that is right, set `oauth.issuer`.";
            return Err(self.failure(&Error::Unusable(message.into())));
        }
        Ok(())
    }
}
