// A client on the official Go SDK. tests/README.md describes its commands.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"strconv"

	"github.com/stripe/stripe-go/v85"
)

type result map[string]any

func connect() *stripe.Client {
	config := &stripe.BackendConfig{MaxNetworkRetries: stripe.Int64(2)}
	if base := os.Getenv("STRIPE_API_BASE"); base != "" {
		config.URL = stripe.String(base)
	}
	backends := stripe.NewBackendsWithConfig(config)
	return stripe.NewClient(os.Getenv("STRIPE_SECRET_KEY"), stripe.WithBackends(backends))
}

func pay(args []string) (result, error) {
	amount, err := strconv.ParseInt(args[1], 10, 64)
	if err != nil {
		return nil, err
	}
	params := &stripe.PaymentIntentCreateParams{
		Customer:      stripe.String(args[0]),
		Amount:        stripe.Int64(amount),
		Currency:      stripe.String(args[2]),
		PaymentMethod: stripe.String("pm_card_visa"),
		Confirm:       stripe.Bool(true),
		OffSession:    stripe.Bool(true),
	}
	if len(args) > 3 {
		params.SetIdempotencyKey(args[3])
	}
	intent, err := connect().V1PaymentIntents.Create(context.Background(), params)
	if err != nil {
		return nil, err
	}
	return result{"id": intent.ID, "status": intent.Status}, nil
}

func list(customer string) (result, error) {
	params := &stripe.PaymentIntentListParams{Customer: stripe.String(customer)}
	params.Limit = stripe.Int64(2)
	ctx := context.Background()
	ids := []string{}
	for intent, err := range connect().V1PaymentIntents.List(ctx, params).All(ctx) {
		if err != nil {
			return nil, err
		}
		ids = append(ids, intent.ID)
	}
	return result{"ids": ids}, nil
}

func run(args []string) (result, error) {
	switch {
	case len(args) >= 4 && args[0] == "pay":
		return pay(args[1:])
	case len(args) == 2 && args[0] == "list":
		return list(args[1])
	default:
		return nil, errors.New("the commands are pay and list")
	}
}

func main() {
	answer, err := run(os.Args[1:])
	var refusal *stripe.Error
	if errors.As(err, &refusal) {
		answer = result{"error": "stripe.Error", "status": refusal.HTTPStatusCode, "code": refusal.Code}
	} else if err != nil {
		log.Fatal(err)
	}
	if err := json.NewEncoder(os.Stdout).Encode(answer); err != nil {
		log.Fatal(err)
	}
}
