package billing

project: "acme-billing"
region:  "europe-west1"

services: invoices: {
	labels: team: "invoicing"
	template: containers: app: image: "europe-docker.pkg.dev/acme-approved/billing/invoices:4.2.0"
}

services: ledger: {
	labels: team:              "payments"
	scaling: maxInstanceCount: 12
	template: containers: app: image: "europe-docker.pkg.dev/acme-approved/billing/ledger:1.3.1"
}
