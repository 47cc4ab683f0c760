package main

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

type product struct {
	ID, Name string
	Cents    int
}

var products = []product{
	{"candle", "Beeswax candle", 250}, {"teapot", "Cast-iron teapot", 6400}, {"can", "Copper watering can", 3800},
	{"apron", "Linen apron", 2450}, {"board", "Oak cutting board", 4200}, {"bowl", "Stoneware bowl", 900},
	{"lamp", "Walnut desk lamp", 8900}, {"blanket", "Wool blanket", 11900},
}

// line is a product's id and a quantity. They are text, so that a refused form can show what was typed.
type line [2]string

// Product gives the line's product, or the zero value if there is none with its id.
func (l line) Product() product {
	i := slices.IndexFunc(products, func(p product) bool { return p.ID == l[0] })
	if i < 0 {
		return product{}
	}
	return products[i]
}

// Quantity gives the quantity as it was entered.
func (l line) Quantity() string { return l[1] }

// Choices gives the products that a line can have.
func (line) Choices() []product { return products }

func (l line) count() int {
	n, _ := strconv.Atoi(l.Quantity())
	return n
}

func (l line) isInvalid() bool { return l.Product().ID == "" || l.count() < 1 || l.count() > 999 }

func linesOf(form url.Values) []line {
	lines := make([]line, max(len(form["product[]"]), len(form["quantity[]"])))
	for column, name := range []string{"product[]", "quantity[]"} {
		for i, value := range form[name] {
			lines[i][column] = value
		}
	}
	return lines
}

// Items gives the order's lines in a few words.
func (o order) Items() string {
	var items []string
	for _, l := range o.Lines {
		items = append(items, l.Product().Name+" × "+l.Quantity())
	}
	return strings.Join(items, ", ")
}

// Total gives the price, for people.
func (o order) Total() string {
	cents := 0
	for _, l := range o.Lines {
		cents += l.Product().Cents * l.count()
	}
	return fmt.Sprintf("$%d.%02d", cents/100, cents%100)
}
