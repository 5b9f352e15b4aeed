"""A Django site with dj-stripe: a user signs up, saves a card, is charged and subscribes.

The charge is made twice, as a retried job would make it. Prints what the site has stored.
"""

import json
import os
import sys
from decimal import Decimal

import django
from django.conf import settings
from django.core.management import call_command

settings.configure(
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "djstripe"],
    # Tables made straight from the models save running every migration.
    MIGRATION_MODULES={"auth": None, "contenttypes": None, "djstripe": None},
    DJSTRIPE_FOREIGN_KEY_TO_FIELD="id",
    STRIPE_API_HOST=os.environ["STRIPE_API_BASE"],
    STRIPE_LIVE_MODE=False,
    STRIPE_TEST_SECRET_KEY=os.environ["STRIPE_SECRET_KEY"],
    USE_TZ=True,
)
django.setup()
call_command("migrate", run_syncdb=True, verbosity=0)

from django.contrib.auth.models import User  # noqa: E402
from djstripe.models import Charge, Customer  # noqa: E402

user = User.objects.create_user("ada", "ada@example.test")
customer, _ = Customer.get_or_create(subscriber=user)
customer.add_payment_method("pm_card_visa")
for _attempt in range(2):
    customer.charge(Decimal("12.34"), currency="usd", metadata={"order_id": "1042"})
stored = [charge.id for charge in Charge.objects.all()]
subscription = customer.subscribe(price=sys.argv[1])

json.dump(
    {
        "customer": customer.id,
        "charges": stored,
        "status": subscription.status,
        "prices": [item.price.id for item in subscription.items.all()],
    },
    sys.stdout,
)
